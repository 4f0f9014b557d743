//! Runs the real Hermes Agent, which `.ci/run` installs, under `confine` with a [`ScriptedModel`].

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::offline::assert_offline;
use crate::{Gate, Output, Process, ScriptedModel, installed, run};

pub struct Hermes {
    process: Option<Process>,
    pub model: ScriptedModel,
}

impl Hermes {
    /// Links Hermes into the gate's `PATH` as pipx would, and gives it a new model. Call this only
    /// inside [`crate::offline`].
    #[track_caller]
    pub fn install(gate: &Gate) -> Self {
        assert_offline();
        let program = installed("hermes/bin/hermes");
        symlink(program, gate.gh.folder().join("hermes")).unwrap();

        let model = ScriptedModel::start();
        let settings = json!({
            "model": {
                "provider": "custom", "base_url": model.base_url, "default": "mock", "api_key": "dummy",
                "context_length": 128_000,
            },
            "model_catalog": {"enabled": false},
            "security": {"tirith_enabled": false, "allow_lazy_installs": false},
        });
        fs::create_dir(gate.folder().join(".hermes")).unwrap();
        gate.file(".hermes/config.yaml", settings.to_string());
        Self {
            process: None,
            model,
        }
    }

    /// Installs Hermes, runs `airlock connect hermes`, and starts its loop under `confine`.
    #[track_caller]
    pub fn start(gate: &Gate, prompt: &str) -> Self {
        Self::start_with(gate, &mut gate.confine(), prompt)
    }

    /// Like [`Hermes::start`], with a [`Gate::confine`] command that has more flags or variables.
    #[track_caller]
    pub fn start_with(gate: &Gate, confine: &mut Command, prompt: &str) -> Self {
        let mut hermes = Self::install(gate);
        run(gate.command("airlock").args(["connect", "hermes"])).success();
        hermes.process = Some(Process::spawn(confine.args(["--", "hermes", "-z", prompt])));
        hermes
    }

    /// Makes the model run a command with Hermes's own terminal tool. Both streams arrive as
    /// `stdout`.
    #[track_caller]
    pub fn terminal(&mut self, command: &str) -> Output {
        let result = first_object(&self.model.call("terminal", json!({"command": command})));
        let code = result["exit_code"].as_i64().map(|code| code as i32);
        let text = |key: &str| result[key].as_str().unwrap_or_default().to_owned();
        Output {
            code,
            stdout: text("output"),
            stderr: text("error"),
        }
    }

    /// Makes the model call one of Airlock's tools, and returns Airlock's answer.
    #[track_caller]
    pub fn airlock(&mut self, tool: &str, arguments: Value) -> Value {
        self.model.begin_call(tool, arguments);
        self.airlock_result()
    }

    /// Returns Airlock's answer to a call that [`ScriptedModel::begin_call`] began. An error comes
    /// as `{"error": TEXT}`.
    #[track_caller]
    pub fn airlock_result(&self) -> Value {
        let result = first_object(&self.model.result());
        result.get("structuredContent").cloned().unwrap_or(result)
    }

    /// Makes the model give its last answer, and waits for Hermes to exit.
    #[track_caller]
    pub fn finish(mut self, answer: &str) -> Output {
        self.model.say(answer);
        self.process.take().unwrap().finish()
    }
}

impl Drop for Hermes {
    fn drop(&mut self) {
        if let Some(process) = self.process.as_ref().filter(|_| std::thread::panicking()) {
            eprintln!("Hermes printed:\n{}{}", process.stdout(), process.stderr());
        }
    }
}

/// Finds the first JSON object in a result, because Hermes puts warnings around some results.
#[track_caller]
fn first_object(result: &str) -> Value {
    let json = &result[result.find('{').unwrap_or_default()..];
    let first = serde_json::Deserializer::from_str(json)
        .into_iter()
        .next()
        .and_then(Result::ok);
    first.unwrap_or_else(|| panic!("no JSON in: {result}"))
}
