//! Harnesses as they lie in real repositories.

use super::*;
use crate::support::python;

const COMMIT: &str =
    "git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm first";

#[test]
#[ignore = "needs git and patch"]
fn an_accepted_patch_goes_on_a_branch_and_the_work_tree_stays() {
    let bench = Bench::doubler();
    let editor = format!("{FIX}; rm notes/a.md; printf 'new\\r\\nfile' > 'notes/b c.md'; echo x > run.log");
    let branch = |name| bench.improve(&["--k", "1", "--editor", &editor, "--branch", name]);
    assert_has(&branch("fix").exits(2).stderr, "commit the harness first");
    bench.write(".gitignore", "/out\n*.log\n");
    bench.write("agent/tracked.log", "");
    bench.prepend("agent/agent.sh", "test -e tracked.log || exit 1");
    bench.shell(&format!("{}; echo staged > other; git add other", COMMIT.replace("-A", "-A -f")));
    let state = || bench.shell("git status --porcelain --branch; git rev-parse HEAD");
    let before = (state(), files(&bench.path("agent")));

    bench.decided(branch("fix"), "accepted", "");
    assert_eq!((state(), files(&bench.path("agent"))), before);
    assert_eq!(bench.decision()["revision"]["commit"], bench.shell("git rev-parse HEAD").trim());
    let changed = bench.shell("git diff --name-status HEAD fix");
    assert_eq!(changed, "M\tagent/answer.sh\nD\tagent/notes/a.md\nA\tagent/notes/b c.md\n");
    for apply in ["git apply", "patch -p1 <"] {
        let undo = apply.replace("apply", "apply -R").replace("-p1", "-p1 -R");
        let same = "git add -A .; git diff --quiet --cached fix .";
        bench.shell(&format!("cd agent; {apply} ../out/change.patch; {same}; {undo} ../out/change.patch"));
        assert_eq!(files(&bench.path("agent")), before.1);
    }

    assert_has(&branch("fix").exits(2).stderr, "exists already");
    assert_has(&branch("fix/negatives").exits(2).stderr, "beside the branch fix");
    assert_has(&branch("a..b").exits(2).stderr, "not a valid branch name");
    bench.improve(&["--k", "1", "--editor", "true", "--branch", "idle"]).exits(1);
    assert_eq!(bench.shell("git branch --list idle"), "");
}

#[test]
#[ignore = "needs Python, namespaces and Landlock"]
fn under_an_editable_install_it_is_the_copys_code_that_runs() {
    let finder = "import sys, importlib.util\nMAPPING = {'doubler': 'ROOT/PLACE'}\n\
        class Finder:\n    @staticmethod\n    def find_spec(name, path=None, target=None):\n        \
        if name in MAPPING:\n            \
        return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')\n\
        sys.meta_path.append(Finder)\n";
    for (place, records) in [
        ("src/doubler", vec![("doubler.pth", "ROOT/src\n")]),
        ("lib", vec![("x.pth", "import __editable___x_finder\n"), ("__editable___x_finder.py", finder)]),
    ] {
        let bench = Bench::doubler();
        bench.shell(&format!("'{}' -m venv --without-pip agent/.venv", python()));
        let packages = bench.shell("echo agent/.venv/lib/python*/site-packages");
        for (name, text) in records {
            let text = text.replace("ROOT", bench.path("agent").to_str().unwrap()).replace("PLACE", place);
            bench.write(&format!("{}/{name}", packages.trim()), text);
        }
        // Past the limit on a copy's size, without filling the disk.
        std::fs::File::create(bench.path("agent/.venv/large")).unwrap().set_len(2 << 30).unwrap();
        bench.write(&format!("agent/{place}/__init__.py"), "def double(n):\n    return n * 2 - n % 2\n");
        bench.write("agent/main.py", "import doubler\nprint(doubler.double(int(input().split()[1])))\n");
        bench.write("agent/.gitignore", ".venv\n");
        bench.replace("agent/tracemend.toml", "['sh', 'agent.sh']", "['.venv/bin/python', 'main.py']");
        bench.replace("agent/tracemend.toml", "'answer.sh'", &format!("'{place}'"));
        bench.refuses("list under `link`");
        bench.prepend("agent/tracemend.toml", "link = ['.venv']");
        let editor = format!("test ! -e .venv && echo 'double = lambda n: n * 2' > {place}/__init__.py");
        bench.judges(&editor, "accepted", "from 0.50 to 0.00");
        if place == "lib" {
            continue;
        }
        bench.decided(bench.edit_under(Limits::Landlock, &editor), "accepted", "from 0.50 to 0.00");
        bench.replace("agent/tracemend.toml", "'main.py'", "'-I', 'main.py'");
        assert_runs_the_copy_or_refuses(&bench, &editor, "starts Python with -I or -E");
    }
}

#[track_caller]
fn assert_runs_the_copy_or_refuses(bench: &Bench, editor: &str, refusal: &str) {
    bench.decided(bench.edit_under(Limits::Namespaces, editor), "accepted", "from 0.50 to 0.00");
    for limits in [Limits::Landlock, Limits::Unconfined] {
        assert_has(&bench.edit_under(limits, editor).exits(2).stderr, refusal);
    }
}

#[test]
#[ignore = "needs Node, namespaces and Landlock"]
fn a_workspace_package_in_a_linked_node_modules_is_the_copys() {
    let bench = Bench::doubler();
    bench.write("agent/packages/double/index.js", "module.exports = n => n * 2 - n % 2;\n");
    let main =
        "console.log(require('@acme/double')(+require('fs').readFileSync(0, 'utf8').split(' ')[1]));\n";
    bench.write("agent/main.js", main);
    bench.shell(
        "mkdir -p agent/node_modules/@acme; ln -s ../../packages/double agent/node_modules/@acme/double",
    );
    bench.replace(
        "agent/tracemend.toml",
        "['sh', 'agent.sh']",
        "['node', 'main.js']\nlink = ['node_modules']",
    );
    bench.replace("agent/tracemend.toml", "'answer.sh'", "'packages'");
    let editor = "echo 'module.exports = n => n * 2;' > packages/double/index.js";
    assert_runs_the_copy_or_refuses(&bench, editor, "node_modules/@acme/double leads to your own");
}

#[test]
fn a_harness_too_large_to_copy_is_refused_with_the_cause() {
    let bench = Bench::doubler();
    std::fs::File::create(bench.write("agent/models/weights", "")).unwrap().set_len(2 << 30).unwrap();
    bench.refuses("add \"models\" to `link`");
}

#[test]
fn inside_its_own_folder_the_version_ignores_the_store_and_earlier_evidence() {
    let bench = Bench::doubler();
    bench.replace(
        "agent/tracemend.toml",
        "'agent.sh'",
        &format!("'{}'", bench.path("agent/agent.sh").display()),
    );
    bench.replace("agent/agent.sh", "./answer.sh", "\"$(dirname \"$0\")/answer.sh\"");
    let versions = ["first", "second"].map(|out| {
        let mut command =
            bench.command(&["improve", "--out", out, "--k", "1", "--editor", FIX, "--format", "json"]);
        let printed = Output::of(command.current_dir(bench.path("agent"))).exits(0).stdout;
        serde_json::from_str::<Value>(&printed).unwrap()["baseline"]["digest"].clone()
    });
    assert_eq!(versions[0], versions[1]);
}

#[test]
#[ignore = "needs git"]
fn git_stages_none_of_the_evidence_but_the_demos_harness() {
    let bench = Bench::doubler();
    bench.shell(COMMIT);
    bench.judges(FIX, "accepted", "");
    assert_eq!(bench.shell("git add . && git status --porcelain"), "");
    bench.write("out/harness/harness.toml", "");
    assert_eq!(bench.shell("git add . && git status --porcelain"), "A  out/harness/harness.toml\n");
}

#[test]
fn from_a_subfolder_the_harness_is_the_folder_of_the_settings() {
    let bench = Bench::doubler();
    let mut command = bench.command(&["improve", "--out", "../../out", "--k", "1", "--editor", FIX]);
    command.env("TRACEMEND_STORE", bench.path("store")).current_dir(bench.path("agent/notes"));
    bench.decided(Output::of(&mut command), "accepted", "");
}
