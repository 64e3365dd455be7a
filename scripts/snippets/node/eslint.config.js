import js from "@eslint/js";

// CI copies the page's scripts to `page/`. tsc knows a browser's names, and so checks that each is defined.
export default [js.configs.recommended, { files: ["page/*.js"], rules: { "no-undef": "off" } }];
