//! Finds an app of Express, Fastify or their kin, with its routes.

use super::sources::{Route, Source, WebApp, all_of, items_in_bracket, keys_after, pattern};

pub fn find_app(sources: &[Source]) -> Option<WebApp> {
    let sources: Vec<&Source> = sources.iter().filter(|source| !source.is_python()).collect();
    let creation = pattern(r#"(?i)=\s*(?:new\s+|require\(["'])?(express|fastify|koa|hono)(?:["']\))?\s*\("#);
    let (source, found) =
        sources.iter().find_map(|source| Some((source, creation.captures(&source.code)?)))?;
    let name = &found[1];
    // The app may be made in one file, and started in another.
    let main = [source]
        .into_iter()
        .chain(&sources)
        .find(|source| source.code.contains(".listen("))
        .unwrap_or(source);
    Some(WebApp {
        framework: name[..1].to_uppercase() + &name[1..],
        file: source.path.clone(),
        start: command_for(main),
        takes_port: sources.iter().any(|source| source.code.contains("PORT") && source.code.contains("env")),
        routes: routes(&sources),
    })
}

pub fn command_for(script: &Source) -> Vec<String> {
    if script.name().ends_with("ts") {
        vec!["npx".into(), "tsx".into(), script.name()]
    } else {
        vec!["node".into(), script.name()]
    }
}

fn routes(sources: &[&Source]) -> Vec<Route> {
    // The comma tells a route from `axios.get("/path")`.
    let call = pattern(r#"(\w+)\.(get|post)(\()\s*["'`](/[^"'`\n]*)["'`]\s*,"#);
    let unpacked = pattern(r"\{([^{}]*)\}\s*(?::[^=\n]+)?=\s*(?:await\s+)?[\w.]*\.(?:body|json\(\))");
    let field = pattern(r"\bbody\??\.(\w+)");
    let answer = pattern(r"(?:\.json\(|\.send\(|return|\.body\s*=)\s*\{");
    let all_code: String = sources.iter().map(|source| source.code.as_str()).collect();
    let mut routes = Vec::new();
    for source in sources {
        for found in call.captures_iter(&source.code) {
            let rest = &source.code[found.get(3).map_or(0, |bracket| bracket.start())..];
            let handler = items_in_bracket(rest).join(", ");
            let mut request_fields = all_of(&field, &handler);
            for names in all_of(&unpacked, &handler) {
                request_fields.extend(all_of(&pattern(r"(?:^|,)\s*(\w+)"), &names));
            }
            routes.push(Route {
                is_post: &found[2] == "post",
                path: prefix_of(&found[1], source, &all_code) + &found[4],
                request_fields,
                response_fields: keys_after(&answer, &handler),
            });
        }
    }
    routes
}

/// From `app.use("/api", router)`, where the router goes by its own name or by its file's.
fn prefix_of(router: &str, source: &Source, all_code: &str) -> String {
    let module = regex::escape(&source.stem());
    let mount = format!(r#"\.use\(\s*["'`](/[^"'`]*)["'`]\s*,\s*(?:{router}|{module}Rout\w+)\s*\)"#);
    all_of(&pattern(&mount), all_code).pop().unwrap_or_default().trim_end_matches('/').to_owned()
}
