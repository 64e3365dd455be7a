//! Finds an app of FastAPI, Flask or their kin, with its routes, and the command that runs a script.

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
    let root = import_root(source, &sources);
    let module = if server == "flask" { &source.path } else { source.path.strip_prefix(root).ok()? };
    let target = format!("{}:{app}", module_name(module));
    if server == "flask" {
        start.extend(["--app", &target, "run"]);
    } else {
        start.push(&target);
        start.extend(is_factory.then_some("--factory"));
        if let Some(root) = root.to_str().filter(|root| !root.is_empty()) {
            start.extend(["--app-dir", root]);
        }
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

/// A file that is part of a package works only when it is run as a module.
pub fn command_for(script: &Source, sources: &[Source], python: &str) -> Vec<String> {
    let root = import_root(script, &Vec::from_iter(sources));
    let imports_its_package = pattern(r"(?m)^\s*from \.").is_match(&script.code);
    let inside = script.path.strip_prefix(root).unwrap_or(&script.path);
    let top = inside.iter().next().unwrap_or_default().to_string_lossy();
    if inside.iter().count() == 1
        || !(imports_its_package || imported_names(script).contains(&top.into_owned()))
    {
        return vec![python.into(), script.name()];
    }
    let mut words = Vec::new();
    if root != Path::new("") {
        words.extend(["env".into(), format!("PYTHONPATH={}", root.display())]);
    }
    words.extend([python, "-m", module_name(inside).trim_end_matches(".__main__")].map(String::from));
    words
}

/// The folder from which the file's imports start: `backend`, if `backend/app/main.py` has `from app.routes import`.
fn import_root<'a>(source: &'a Source, sources: &[&Source]) -> &'a Path {
    let imported = imported_names(source);
    let holds_an_import = |folder: &&Path| {
        let below = sources.iter().filter_map(|other| other.path.strip_prefix(folder).ok()?.iter().next());
        below
            .filter_map(|name| Path::new(name).file_stem()?.to_str())
            .any(|name| imported.iter().any(|it| it == name))
    };
    let by_convention = Path::new(if source.path.starts_with("src") { "src" } else { "" });
    source.path.ancestors().skip(1).filter(holds_an_import).last().unwrap_or(by_convention)
}

fn imported_names(source: &Source) -> Vec<String> {
    all_of(&pattern(r"(?m)^\s*(?:from|import) (\w+)"), &source.code)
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
    let prefix = r#"[^)]*prefix\s*=\s*(["'][^"']*["']|[\w.]+)"#;
    let found = |pattern, code| all_of(pattern, code).pop().map(|written| prefix_value(&written, all_code));
    let own = pattern(&format!(r"\b{router}\s*=\s*[\w.]+\({prefix}"));
    let own = found(&own, &source.code).unwrap_or_default();
    let module = regex::escape(&source.stem());
    let mount = pattern(&format!(
        r"(?:include_router|register_blueprint)\(\s*(?:{router}|[\w.]*{module}[._]{router})\b{prefix}"
    ));
    match found(&mount, all_code) {
        // In Flask the app's prefix replaces the blueprint's.
        Some(outer) if source.code.contains("Blueprint(") => outer,
        Some(outer) => outer + &own,
        None => own,
    }
}

/// `written` is a text in quotes, or a name such as `settings.API_PREFIX`. Where that has no plain value, it becomes a
/// parameter of the path, which the user is asked to fill in.
fn prefix_value(written: &str, all_code: &str) -> String {
    if written.starts_with(['"', '\'']) {
        return written.trim_matches(['"', '\'']).into();
    }
    let name = written.rsplit('.').next().unwrap_or(written);
    let assignment = pattern(&format!(r#"(?m)^\s*{name}\s*(?::[^=\n]+)?=\s*["'](/[^"']*)["']\s*$"#));
    all_of(&assignment, all_code).pop().unwrap_or("/{prefix}".into())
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
