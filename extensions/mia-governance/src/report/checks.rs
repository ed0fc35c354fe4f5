//! Which commands are tests or other checks, and what their exit codes prove.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::line::{hides_exit_code, split};

named_enum! {
    /// What came of a check.
    CheckOutcome {
        /// It exited with 0.
        Passed = "passed",
        /// It exited with another code, or did not end.
        Failed = "failed",
        /// Its exit code is not known, as when its output was piped to another command.
        Unknown = "unknown",
    }
}

/// A command line that ran tests or another check. What it printed plays no part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CheckRun {
    /// The whole line.
    pub command: String,
    /// The line's exit code.
    pub exit_code: Option<i64>,
    /// What that says of the check.
    pub outcome: CheckOutcome,
}

impl fmt::Display for CheckRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: `{}` ", self.outcome, self.command)?;
        match (self.exit_code, self.outcome) {
            (Some(code), CheckOutcome::Unknown) => {
                write!(f, "(exit code {code}, of a later command in the line)")
            }
            (Some(code), _) => write!(f, "(exit code {code})"),
            (None, _) => f.write_str("(no exit code)"),
        }
    }
}

/// A run, with what is needed to tell whether a later one repeats it.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub run: CheckRun,
    pub is_test: bool,
    subjects: Vec<Subject>,
}

/// One check in a line.
#[derive(Clone, Debug)]
struct Subject {
    /// Its folder, program and arguments, without flags.
    words: Vec<String>,
    /// The flags that may leave something out, such as `--lib` or `-DskipTests`.
    narrowing: Vec<String>,
}

impl Subject {
    fn covers(&self, earlier: &Self) -> bool {
        earlier.words.starts_with(&self.words)
            && (self.narrowing.iter()).all(|it| earlier.narrowing.contains(it))
    }
}

impl Check {
    /// `None` if the line holds no check.
    pub(crate) fn of(line: &str, exit_code: Option<i64>, has_failed: bool) -> Option<Self> {
        let (mut subjects, mut folder) = (Vec::new(), String::new());
        let (mut is_test, mut is_masked) = (false, false);
        let commands = split(line);
        for (index, command) in commands.iter().enumerate() {
            let words = program_and_arguments(&command.words);
            if let ["cd", to, ..] = words[..] {
                to.clone_into(&mut folder);
            } else if let Some(kind) = kind_of(&words, &command.words) {
                is_test |= kind == Kind::Test;
                is_masked |= hides_exit_code(&commands[index..], line);
                // After `||`, a success may be that of the command before.
                is_masked |= exit_code == Some(0) && index > 0 && commands[index - 1].joint == "||";
                let flags = command.words.iter().skip_while(|it| *it != words[0]);
                let narrowing = flags.filter(|it| may_narrow(it)).cloned().collect();
                let words = std::iter::once(folder.as_str()).chain(words);
                let words = words.map(str::to_owned).collect();
                subjects.push(Subject { words, narrowing });
            }
            if subjects.len() == MOST_CHECKS_IN_A_LINE {
                break;
            }
        }
        let outcome = match exit_code {
            Some(_) if is_masked => CheckOutcome::Unknown,
            Some(0) => CheckOutcome::Passed,
            None if !has_failed => CheckOutcome::Unknown,
            _ => CheckOutcome::Failed,
        };
        let run = CheckRun {
            command: line.to_owned(),
            exit_code,
            outcome,
        };
        (!subjects.is_empty()).then_some(Self {
            run,
            is_test,
            subjects,
        })
    }

    /// Whether `later` together ran all that this did: `cargo test` covers `cargo test parser`.
    pub(crate) fn is_covered_by(&self, later: &[&Self]) -> bool {
        let all_later = || later.iter().flat_map(|it| &it.subjects);
        (self.subjects.iter()).all(|own| all_later().any(|it| it.covers(own)))
    }
}

/// Whether the line only looks, checks, or records the files in git as they are.
pub(super) fn leaves_files_alone(line: &str) -> bool {
    let rewrites = |word: &String| {
        let is_redirection =
            word.contains('>') && !word.contains(">&") && !word.ends_with(">/dev/null");
        is_redirection || word.ends_with("fix") || is_in("--write -w -u --update --bless", word)
    };
    let is_harmless = |words: &[String]| match program_and_arguments(words)[..] {
        ["git", verb, ..] => is_in("status diff log show blame add commit push tag", verb),
        [program, ..] if is_in("cd ls pwd cat head tail wc grep rg echo", program) => true,
        ref plain => kind_of(plain, words).is_some(),
    };
    let hides_a_command = line.contains('`') || line.contains("$(") || line.contains("<<");
    !hides_a_command
        && (split(line).iter()).all(|it| is_harmless(&it.words) && !it.words.iter().any(rewrites))
}

/// A flag that is not known may skip the very test that failed.
fn may_narrow(word: &str) -> bool {
    const NEUTRAL: &str = "-- -q -v -vv -vvv -s -x --quiet --silent --verbose --nocapture \
        --no-capture --color --no-color --tb --reporter --no-fail-fast --offline --locked --all \
        --workspace --all-targets --all-features --run --ci --runInBand -count";
    word.starts_with('-') && !is_in(NEUTRAL, word.split('=').next().unwrap_or(word))
}

const MOST_CHECKS_IN_A_LINE: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Test,
    Other,
}

const TEST_PROGRAMS: &str = "pytest py.test unittest nose2 tox nox jest vitest mocha ava karma \
    jasmine rspec phpunit pest ctest bats prove behave";
const CHECK_PROGRAMS: &str = "tsc eslint mypy pyright flake8 pylint ruff rubocop shellcheck \
    golangci-lint phpstan stylelint biome";
/// Programs whose first arguments say what they do.
const DRIVERS: &str = "cargo go npm pnpm yarn bun deno make just rake task mvn mvnw gradle gradlew \
    dotnet swift mix sbt bazel composer zig dart flutter stack cabal lein playwright cypress \
    manage.py rails artisan terraform meson ninja";
/// A driver's options whose value says where, as in `make -C api test`.
const PLACE_OPTIONS: &str = "-C -f -F -pl --prefix --filter --dir --cwd --manifest-path";
const CHECK_VERBS: &str =
    "check clippy lint vet verify validate typecheck type-check build compile";
/// Words that run the rest of the command.
const WRAPPERS: &str = "env time nice timeout command exec npx bunx uv uvx poetry pipenv pdm hatch \
    bundle run python python3 php sh bash node coverage";

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

fn program_and_arguments(words: &[String]) -> Vec<&str> {
    if words.first().is_some_and(|it| it == "node") && words.iter().any(|it| it == "--test") {
        return vec!["node-test"];
    }
    let is_dry = |word: &String| {
        is_in(
            "--help -h --version --list --collect-only --dry-run --no-run",
            word,
        )
    };
    if words.iter().any(is_dry) {
        return Vec::new();
    }
    let is_option = |word: &&str| word.starts_with(['-', '+']) || word.contains(['>', '<']);
    let is_prelude = |word: &&str| {
        word.contains('=')
            || word.starts_with(|it: char| it.is_ascii_digit())
            || is_in(WRAPPERS, file_name(word))
    };
    let plain = words.iter().map(String::as_str).filter(|it| !is_option(it));
    plain.skip_while(is_prelude).collect()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `written` is the command with its flags.
fn kind_of(words: &[&str], written: &[String]) -> Option<Kind> {
    let (path, arguments) = words.split_first()?;
    let program = file_name(path);
    let names =
        |word: &str, names: &str| word.split([':', '-', '_', '.']).any(|it| is_in(names, it));
    if is_in(TEST_PROGRAMS, program) {
        return Some(Kind::Test);
    }
    if is_in(CHECK_PROGRAMS, program) {
        return (arguments.first() != Some(&"format")).then_some(Kind::Other);
    }
    let task = match is_in(DRIVERS, program) {
        true => {
            let is_place = |word: &str| {
                let names_it = |it: &[String]| is_in(PLACE_OPTIONS, &it[0]) && it[1] == word;
                written.windows(2).any(names_it)
            };
            let is_task = |word: &&&str| !is_in("run exec clean", word) && !is_place(word);
            *arguments.iter().take(8).find(is_task)?
        }
        // `test -f x` is the shell's own, and a script is named for what it does.
        false if *path == "test" => return None,
        false => program,
    };
    if names(task, "test tests nextest e2e") || is_in(TEST_PROGRAMS, task) {
        Some(Kind::Test)
    } else {
        (names(task, CHECK_VERBS) || is_in(CHECK_PROGRAMS, task)).then_some(Kind::Other)
    }
}

#[cfg(test)]
mod tests {
    use super::CheckOutcome::{Passed, Unknown};
    use super::*;

    #[test]
    fn a_line_that_exits_with_zero_is_read_for_what_it_proves() {
        let cases = [
            ("cargo test", Some((true, Passed))),
            (
                "cd api && RUST_LOG=debug cargo +nightly test -q 2>&1",
                Some((true, Passed)),
            ),
            ("timeout 60 python3 -m pytest tests/", Some((true, Passed))),
            ("npm run test:unit;", Some((true, Passed))),
            ("sh ./scripts/run_tests.sh", Some((true, Passed))),
            (
                "set -o pipefail; go test ./... | tail",
                Some((true, Passed)),
            ),
            ("cargo clippy && echo fine", Some((false, Passed))),
            ("npx tsc --noEmit", Some((false, Passed))),
            ("cargo test | tail -5", Some((true, Unknown))),
            ("pytest || true", Some((true, Unknown))),
            ("make test; echo done", Some((true, Unknown))),
            ("test -f ok || pytest", Some((true, Unknown))),
            ("set -e; pytest && echo a; echo b", Some((true, Unknown))),
            ("make -C api test", Some((true, Passed))),
            ("pnpm --filter web run test", Some((true, Passed))),
            ("npm test &", Some((true, Unknown))),
            ("echo 'ok; cargo test'", None),
            ("git commit -m \"make test pass\"", None),
            ("cat > run.sh <<EOF\ncargo test\nEOF", None),
            ("test -f Cargo.toml", None),
            ("cat tests/test_a.py", None),
            ("npm install jest", None),
            ("pytest --version", None),
        ];
        for (line, expected) in cases {
            let check = Check::of(line, Some(0), false);
            assert_eq!(
                check.map(|it| (it.is_test, it.run.outcome)),
                expected,
                "{line}"
            );
        }
    }

    #[test]
    fn a_wider_run_covers_a_narrower_one_in_the_same_folder() {
        let covers = |later, earlier| {
            let [later, earlier] = [later, earlier].map(|line| Check::of(line, Some(0), false));
            later
                .zip(earlier)
                .is_some_and(|(later, earlier)| earlier.is_covered_by(&[&later]))
        };
        assert!(covers("cargo test -q", "cargo test parser"));
        assert!(!covers("cargo test parser", "cargo test"));
        assert!(!covers("cd a && npm test", "cd b && npm test"));
        assert!(covers("python3 -m pytest -q", "pytest --ignore=slow"));
        assert!(covers("cargo test --lib", "cargo test --lib"));
        assert!(!covers("cargo test --lib", "cargo test"));
        assert!(!covers("pytest --deselect=test_a.py", "pytest"));
        assert!(!covers("mvn test -DskipTests", "mvn test"));
    }

    #[test]
    fn a_line_is_taken_to_change_files_unless_it_is_known_not_to() {
        for (line, expected) in [
            ("cargo test 2>&1 | tail", true),
            ("git add -A && git commit -m 'Sort it'", true),
            ("sed -i s/a/b/ a.txt", false),
            ("echo a > a.txt", false),
            ("eslint --fix .", false),
            ("git checkout a.txt", false),
            ("echo $(touch a)", false),
        ] {
            assert_eq!(leaves_files_alone(line), expected, "{line}");
        }
    }
}
