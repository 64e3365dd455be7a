//! What `init` makes of the code in a folder.

use super::*;

/// The settings that it wrote, and what it said.
fn init(files: &[(&str, &str)], options: &[&str]) -> (Value, String) {
    let bench = Bench(Project::new());
    for (name, content) in files {
        bench.write(&format!("agent/{name}"), content);
    }
    let stderr = bench.run(&[&["init", "agent"], options].concat()).exits(0).stderr;
    // Any command that reads the settings would refuse a key that slipped under the wrong table.
    bench.ok(&["propose", "agent", "--finding", "tool-error"]);
    (toml::from_str(&bench.read("agent/tracemend.toml")).unwrap(), stderr)
}

const FASTAPI: &str = r#"
class Feedback(BaseModel):
    text: str

class ChatRequest(BaseModel):
    session_id: str
    user_message: str = Field(min_length=1)
    locale: str = "en"

class ChatReply(BaseModel):
    trace_id: str
    answer: str

api = FastAPI(title="Support")

@api.get("/healthz")
def health():
    return {"message": "ok"}

@api.post("/feedback")
def feedback(body: Feedback): ...

# @api.post("/chat")
@api.post("/v1/chat", response_model=ChatReply)
async def chat(
    body: ChatRequest,
    user: User = Depends(current_user),
):
    return await run(body)
"#;

#[test]
fn a_fastapi_app_is_read_however_it_was_saved() {
    let service = json!({
        "start": ["uvicorn", "support.web:api", "--port", "{port}"],
        "ready": "/healthz",
        "path": "/v1/chat",
        "body": {"session_id": "{conversation}", "user_message": "{input}"},
        "answer": "/answer",
    });
    for code in [FASTAPI.to_owned(), format!("\u{feff}{}", FASTAPI.replace('\n', "\r\n"))] {
        let (settings, said) =
            init(&[("support/web.py", &code), ("tests/fake.py", "app = Flask(__name__)")], &[]);
        assert_eq!((&settings["service"], settings.get("run")), (&service, None));
        assert_has(&said, "Found a FastAPI app in support/web.py.");
        assert_has(&said, "The route also reads `locale`.");
    }
}

#[test]
fn a_router_a_factory_and_a_virtual_environment_are_followed() {
    let main = "def create_app():\n    app = FastAPI()\n    app.include_router(chat.router, prefix='/api')\n    return app\n";
    let chat = "router = APIRouter(prefix='/threads')\n@router.post('/{id}/messages')\n\
        async def post(id: str, request: Request):\n    data = await request.json()\n    \
        return {'usage': {'text': 1}, 'output': run(data['text'])}\n";
    let files = [("src/main.py", main), ("src/chat.py", chat), (".venv/pyvenv.cfg", ""), (".env", "")];
    let (settings, _) = init(&files, &[]);
    let service = json!({
        "start": [".venv/bin/python", "-m", "uvicorn", "main:create_app", "--factory", "--app-dir", "src", "--port", "{port}"],
        "path": "/api/threads/{conversation}/messages",
        "body": {"text": "{input}"},
        "answer": "/output",
    });
    assert_eq!((&settings["service"], &settings["link"]), (&service, &json!([".venv", ".env"])));
}

#[test]
fn a_flask_app_is_read() {
    let code = "app = Flask(__name__)\n@app.route('/')\ndef home(): ...\n@app.route('/ask', methods=['POST'])\n\
        def ask():\n    data = request.get_json()\n    return jsonify(said=run(data['question'], data.get('thread')))\n";
    let service = json!({
        "start": ["flask", "--app", "server:app", "run", "--port", "{port}"],
        "path": "/ask",
        "body": {"thread": "{conversation}", "question": "{input}"},
        "answer": "/said",
    });
    assert_eq!(init(&[("server.py", code)], &[]).0["service"], service);
}

#[test]
fn an_express_app_is_read_and_what_is_missing_is_named() {
    let code = "const app = express();\napp.post('/chat', async (req, res) => {\n  const { messages } = req.body;\n  \
        if (!messages) return res.status(400).json({ error: 'none' });\n  res.json({ reply });\n});\napp.listen(3000);\n";
    let (settings, said) = init(&[("server.js", code), ("node_modules/x/app.py", FASTAPI)], &[]);
    let service = json!({
        "start": ["node", "server.js"],
        "path": "/chat",
        "body": {"messages": "{messages}"},
        "answer": "/reply",
    });
    assert_eq!(settings["service"], service);
    assert_has(&said, "must listen on the port in the variable PORT");

    let (settings, said) =
        init(&[("server.js", &code.replace("messages", "text").replace("/chat", "/:tenant/chat"))], &[]);
    assert_eq!(settings["service"]["path"], "/TENANT/chat");
    assert_has(&said, "Put a value in place of TENANT");
    assert_has(&said, "No field for the conversation's id");
}

#[test]
fn a_script_is_a_command_and_the_option_outranks_the_code() {
    let script = ("bot.py", "print(answer(sys.stdin.read()))");
    let (settings, said) = init(&[("agent.py", "def answer(text): ..."), script], &[]);
    assert_eq!((&settings["run"], settings.get("service")), (&json!(["python3", "bot.py"]), None));
    assert_has(&said, "Found bot.py, which reads stdin.");

    let (settings, _) = init(&[script, ("web.py", FASTAPI)], &["--kind", "command"]);
    assert_eq!(settings["run"], json!(["python3", "bot.py"]));
    let (settings, said) = init(&[script], &["--kind", "service"]);
    assert_eq!(settings["service"]["path"], "/chat");
    assert_has(&said, "`start` is only an example");
}

#[test]
fn python_is_started_from_where_its_imports_begin() {
    let main = "import logging\nfrom app.routes import router\napp = FastAPI()\n";
    let files =
        [("backend/app/main.py", main), ("backend/app/routes.py", ""), ("backend/app/logging.py", "")];
    let start = json!(["uvicorn", "app.main:app", "--app-dir", "backend", "--port", "{port}"]);
    assert_eq!(init(&files, &[]).0["service"]["start"], start);

    for (file, import, run) in [
        (
            "src/bot/__main__.py",
            "from .core import go",
            json!(["env", "PYTHONPATH=src", "python3", "-m", "bot"]),
        ),
        ("bot/cli.py", "from bot.core import go", json!(["python3", "-m", "bot.cli"])),
        ("bot/cli.py", "import core", json!(["python3", "bot/cli.py"])),
    ] {
        let core = Path::new(file).with_file_name("core.py");
        let files = [(file, &*format!("{import}\ngo(sys.stdin.read())\n")), (core.to_str().unwrap(), "")];
        assert_eq!(init(&files, &[]).0["run"], run);
    }
}

#[test]
fn a_prefix_is_looked_up_by_its_name_or_asked_for() {
    let main = "app = FastAPI()\n@router.post('/ask')\ndef ask(): ...\napp.include_router(router, prefix=settings.API)\n";
    let settings = "class Settings:\n    API: str = '/api/v1'\n";
    assert_eq!(init(&[("main.py", main), ("config.py", settings)], &[]).0["service"]["path"], "/api/v1/ask");
    assert_has(&init(&[("main.py", main)], &[]).1, "Put a value in place of PREFIX in `path`.");
}
