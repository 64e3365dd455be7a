//! Finds an app of FastAPI, Flask or their kin, with its routes.

use std::path::Path;

use super::sources::{Route, Source, WebApp, all_of, items_in_bracket, keys_after, pattern};

/// `python` is the interpreter of the folder's virtual environment, if it has one.
pub fn find_app(sources: &[Source], python: Option<&str>) -> Option<WebApp> {
    let sources: Vec<&Source> = sources.iter().filter(|source| source.is_python()).collect();
    let creation = pattern(
        r"(?m)^([ \t]*)(\w+)\s*(?::[^=\n]+)?=\s*(?:\w+\.)?(FastAPI|Starlette|Litestar|Quart|Flask)\(",
    );
    let (source, found) =
        sources.iter().find_map(|source| Some((source, creation.captures(&source.code)?)))?;
    let framework = found[3].to_owned();

    let mut app = found[2].to_owned();
    let mut is_factory = false;
    if !found[1].is_empty() {
        let before = &source.code[..found.get(0)?.start()];
        let function = all_of(&pattern(r"(?m)^def (\w+)"), before).pop()?;
        let called = all_of(&pattern(&format!(r"(?m)^(\w+)\s*=\s*{function}\(")), &source.code).pop();
        is_factory = called.is_none();
        app = called.unwrap_or(function);
    }

    let server = if framework == "Flask" { "flask" } else { "uvicorn" };
    let mut start = python.map_or(vec![server], |python| vec![python, "-m", server]);
    // Under `src`, modules import each other without it.
    let in_src = source.path.strip_prefix("src").ok().filter(|_| !source.code.contains("from src."));
    let target =
        format!("{}:{app}", module_name(in_src.filter(|_| server == "uvicorn").unwrap_or(&source.path)));
    if server == "flask" {
        start.extend(["--app", &target, "run"]);
    } else {
        start.push(&target);
        start.extend(is_factory.then_some("--factory"));
        start.extend(in_src.map(|_| ["--app-dir", "src"]).into_iter().flatten());
    }
    start.extend(["--port", "{port}"]);
    Some(WebApp {
        framework,
        file: source.path.clone(),
        start: start.into_iter().map(str::to_owned).collect(),
        takes_port: true,
        routes: routes(&sources),
    })
}

fn module_name(path: &Path) -> String {
    path.with_extension("").to_string_lossy().trim_end_matches("/__init__").replace('/', ".")
}

fn routes(sources: &[&Source]) -> Vec<Route> {
    let decorator = pattern(r#"@(\w+)\.(get|post|route|api_route)(\()\s*["']([^"'\n]*)["']"#);
    let all_code: String = sources.iter().map(|source| source.code.as_str()).collect();
    let mut routes = Vec::new();
    for source in sources {
        for found in decorator.captures_iter(&source.code) {
            let rest = &source.code[found.get(3).map_or(0, |bracket| bracket.start())..];
            let options = items_in_bracket(rest).join(", ");
            let is_post = &found[2] == "post" || options.contains("POST");
            let path = prefix_of(&found[1], source, &all_code) + &found[4];
            let mut route = Route { is_post, path, ..Route::default() };
            if is_post && let Some(at) = rest.find("def ") {
                read_handler(
                    &mut route,
                    &options,
                    block_at(&rest[at..], indent_of(&source.code, rest)),
                    &all_code,
                );
            }
            routes.push(route);
        }
    }
    routes
}

/// How far the line is indented in which `rest`, an end of `code`, starts.
fn indent_of(code: &str, rest: &str) -> usize {
    let line = code[..code.len() - rest.len()].rsplit('\n').next().unwrap_or_default();
    line.len() - line.trim_start().len()
}

/// The first line of `code`, with the lines after it that are indented further or close its bracket.
fn block_at(code: &str, indent: usize) -> &str {
    let belongs = |line: &&str| {
        let words = line.trim_start();
        words.is_empty() || words.starts_with(')') || line.len() - words.len() > indent
    };
    let mut lines = code.split_inclusive('\n');
    let first = lines.next().map_or(0, str::len);
    &code[..first + lines.take_while(belongs).map(str::len).sum::<usize>()]
}

/// What the app puts before the router's paths, and what the router does.
fn prefix_of(router: &str, source: &Source, all_code: &str) -> String {
    let prefix = r#"[^)]*prefix\s*=\s*["']([^"']*)["']"#;
    let own = pattern(&format!(r"\b{router}\s*=\s*[\w.]+\({prefix}"));
    let own = all_of(&own, &source.code).pop().unwrap_or_default();
    let module = regex::escape(&source.stem());
    let mount = pattern(&format!(
        r"(?:include_router|register_blueprint)\(\s*(?:{router}|[\w.]*{module}[._]{router})\b{prefix}"
    ));
    match all_of(&mount, all_code).pop() {
        // In Flask the app's prefix replaces the blueprint's.
        Some(outer) if source.code.contains("Blueprint(") => outer,
        Some(outer) => outer + &own,
        None => own,
    }
}

fn read_handler(route: &mut Route, options: &str, handler: &str, all_code: &str) {
    let parameters = handler.find('(').map(|at| items_in_bracket(&handler[at..])).unwrap_or_default();
    let annotation = pattern(r"^\w+\s*:\s*(?:Annotated\[\s*)?(?:\w+\.)*(\w+)");
    for parameter in parameters.iter().filter(|parameter| !parameter.contains("Depends(")) {
        for class in all_of(&annotation, parameter) {
            route.request_fields.extend(fields_of(&class, all_code));
        }
    }
    let as_json = r"(?:request\.json|\.get_json\([^)]*\)|\.json\(\))";
    let mut bodies =
        all_of(&pattern(&format!(r"(\w+)\s*=[^\n]*{as_json}(?:\s|$)|(\w+)\s*:\s*dict\b")), handler);
    bodies.push(as_json.into());
    let field = pattern(&format!(r#"(?:{})\)?(?:\[|\.get\()["'](\w+)["']"#, bodies.join("|")));
    route.request_fields.extend(all_of(&field, handler));

    let returned = pattern(r"response_model\s*=\s*(\w+)|->\s*(\w+)|return (\w+)\(");
    for class in all_of(&returned, &[options, handler].join("\n")) {
        route.response_fields.extend(fields_of(&class, all_code));
    }
    let object = pattern(r"return\s+(?:(?:[\w.]*jsonify|JSONResponse)\(\s*(?:content\s*=\s*)?)?\{|jsonify\(");
    route.response_fields.extend(keys_after(&object, handler));
}

fn fields_of(class: &str, all_code: &str) -> Vec<String> {
    let Some(found) = pattern(&format!(r"(?m)^class {class}\b")).find(all_code) else { return Vec::new() };
    let body = block_at(&all_code[found.start()..], 0);
    let before_methods = body.split("def ").next().unwrap_or_default();
    all_of(&pattern(r"(?m)^[ \t]+([a-z]\w*)\s*:\s*\S"), before_methods)
}
