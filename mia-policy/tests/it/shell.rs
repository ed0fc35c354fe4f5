//! What a command line runs, reads and changes. No line here is ever run.

use mia_policy::Action::{Allow, Ask, Deny};
use mia_policy::{Action, Cause, Policy, bash};

use crate::support::{check, policy, project, pure, rules};

#[track_caller]
fn lines(rules: &str, table: &[(Action, &[&str])]) {
    check(&policy(rules), &project().workspace, "bash", table);
}

const NO_PUSH: &str = "deny bash git push *";
const FEW: &str =
    "ask bash; allow bash ls *; allow bash git status *; allow bash echo *; allow bash find *";

#[test]
#[rustfmt::skip]
fn a_command_is_found_wherever_it_stands() {
    lines(NO_PUSH, &[(Deny, &[
        "a && git push", "a || git push", "a; git push", "a | git push", "a |& git push", "a & git push", "a\ngit push",
        "! git push", "! ! git push", "a `# \\\nb <<E\ngit push\nE`", "a ${X:-((<(git push)}",
        "(git push)", "{ git push; }", "time git push", "coproc git push", "exit; git push",
        "if git push; then a; fi", "if a; then b; elif c; then git push; fi", "if a; then b; else git push; fi",
        "while git push; do a; done", "until a; do git push; done", "for a in $(git push); do b; done",
        "for ((i = $(git push); ; )); do a; done", "select a in b; do git push; done",
        "case $(git push) in a) b;; esac", "case a in $(git push)) b;; esac", "case a in a) git push;; esac",
        "f() { git push; }", "function f { git push; }", "f() (git push)", "f() { a; } > $(git push)",
        "a $(git push)", "a \"$(git push)\"", "a `git push`", "a \"`git push`\"", "a <(git push)", "a >(git push)",
        "a `b \\`git push\\``", "a `b \\`c \\\\\\`git push\\\\\\`\\``", "a $(b $(git push))", "a $(case a in a) git push;; esac)",
        "a `b \"c \\\"é \\\"€€€ \\$€€`; git push", "é=1; echo é; git push é", "a $( (git push) )", "a $((b); git push)", "a $(# )\ngit push)",
        "X=$(git push)", "X=$(git push) a", "X=(a $(git push))", "X[$(git push)]=1", "X=([$(git push)]=1)",
        "export X=$(git push)", "local X=`git push`", "declare -a X=($(git push))", "declare -a 'X=($(git push))'", "return $(git push)",
        "a ${X:-$(git push)}", "a ${X/b/$(git push)}", "a ${X#$(git push)}", "a ${X:$(git push)}", "a ${X[$(git push)]}",
        "a \"${X:-'$(git push)'}\"", "a ${X:-<(git push)}", "a ${X:-${Y:-`git push`}}",
        "a $((1 + $(git push)))", "a $[$(git push)]", "((X = $(git push)))", "(( 'a[$(git push)]' ))", "let 'a[$(git push)]'",
        "[[ $(git push) ]]", "[[ a == $(git push) ]]", "[[ a =~ $(git push) ]]", "[[ 'a[$(git push)]' -eq 1 ]]",
        "[[ -v 'a[$(git push)]' ]]", "test -v 'a[$(git push)]'", "printf -v 'a[$(git push)]' b", "read 'a[$(git push)]'",
        "a > $(git push)", "a <<< $(git push)", "a <<E\n$(git push)\nE", "a <<-E\n\t`git push`\n\tE", "a <<E\n'$(git push)'\nE",
        "a <<'E'\nb\nE\ngit push", "a \"$(cat <<'E'\nit's (\nE\n)\"; git push", "git push\n'unclosed",
    ])]);
}

#[test]
#[rustfmt::skip]
fn text_is_not_a_command() {
    lines(NO_PUSH, &[(Allow, &[
        "echo 'a; git push'", "echo \"a; git push\"", "echo a\\; git push", "echo '$(git push)'", "echo \"\\$(git push)\"",
        "echo git push", "a # git push", "a <<'E'\n$(git push)\nE", "a <<E\ngit push\nE", "a <<E\n\\$(git push)\nE",
        "git pushy", "gitk push", "git log $X", "git commit -m \"$(cat <<'E'\nit's done :) git push\nE\n)\"",
        "command -v git push", "echo $'it\\'s; git push'", "i=0; while ((i < 3)); do i=$((i + 1)); done",
        "echo $(($(date +%s) - 5))", "for i in 1 2; do echo $((i * 2)); done", "[[ $a =~ ^(a|b)$ ]]", "[ -f a ]", "", "# nothing",
        "bash build.sh", "source .venv/bin/activate", "$HOME/bin/tool", "find $DIR -name '*.rs'", "echo {1..100000}", "X=é; echo \"€ $(echo ü)\" ${Y:-é} <<E\n€\nE", "X=1",
    ])]);
}

#[test]
#[rustfmt::skip]
fn spelling_does_not_dodge_a_restriction() {
    lines(NO_PUSH, &[(Deny, &[
        "git   push", "git\tpush", "'git' \"push\"", "g\\it pu''sh", "gi\\\nt push", "git $'push'", "git $'\\x70u\\163\\u0068'", "git $'push\\0x'",
        "git $\"push\"", "{git,push}", "git {push,origin}", "git pu{s..s}h", "git {,} push", "X=1 Y=2 git push", "/usr/bin/git push", "./git push",
        "~/bin/git push", "\"$D\"/git push", "git -C a push", "git -c a=b --no-pager --git-dir=x --work-tree y push", "/usr/lib/git-core/git-push",
        ">a git push", "git 2>&1 push",
    ])]);
    check(&policy(NO_PUSH), &pure().with_case_insensitive(true), "bash", &[(Deny, &["GIT push"])]);
    lines("deny bash ./deploy.sh *", &[(Deny, &["bash deploy.sh", "sh -e ./deploy.sh a", ". ./deploy.sh"]), (Allow, &["sh a deploy.sh"])]);
    lines("deny bash echo * > *", &[(Deny, &["echo a >b"]), (Allow, &["echo a 2>&1", "echo a >/dev/null"])]);
}

#[test]
#[rustfmt::skip]
fn spelling_earns_no_allow() {
    lines(FEW, &[
        (Allow, &["ls", "ls  -l", "CI=1 RUST_LOG=debug ls", "ls 2>&1 | echo", "x=1; ls", "time ls", "ls $X", "cd src && ls", "export CI=1; ls"]),
        (Ask, &[
            "./ls", "/tmp/ls", "PATH=. ls", "LD_PRELOAD=a ls", "CI=1 PATH=. ls", "PATH=.; ls", "export PATH=.; ls", "'ls x'", "{'ls x',}",
            "for PATH in .; do ls; done", "echo ${PATH:=.}; ls", "echo $((PATH = 1)); ls", "git -C a status", "lsof", "env ls", "CI=$(a) ls",
            "./cd a", "cd /etc", "export", "export CI=1 PATH=.", "export LC_$X", "cd() { a; }; cd",
        ]),
    ]);
    lines("ask bash", &[(Ask, &["cd src"])]);
    lines("ask bash; allow bash ls; ask bash cd s*", &[(Allow, &["cd docs"]), (Ask, &["cd 'src'", "cd $D"])]);
    lines("deny bash; allow bash CI=1 make; deny bash git *; allow bash git status", &[
        (Allow, &["CI=1 make", "CI=1 git status", "git status > out"]),
        (Deny, &["make", "> out", "$X", "'unclosed"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn commands_that_run_commands_are_opened_up() {
    lines(NO_PUSH, &[(Deny, &[
        "sh -c 'git push'", "bash -euo pipefail -c 'a; git push'", "bash --norc -c -- 'git push'", "/bin/zsh -lc \"sh -c 'git push'\"",
        "eval git push", "eval 'a;' git push", "env git push", "env -i -u A B=1 git push", "env - git push", "env -S 'git push'", "env -S'-i git' push",
        "sudo git push", "sudo -u me -E A=1 git push", "sudo --user me -- git push", "doas git push", "su me -c 'git push'",
        "xargs git push", "xargs -n 1 -P4 git push", "xargs -I % git push %", "xargs -i git push {}", "parallel -j2 git push ::: a",
        "find . -exec git push \\;", "find . -exec a {} + -execdir git push ';'", "fd -x git push", "timeout -s KILL 5 git push",
        "nohup git push", "/usr/bin/time -f x git push", "nice -n 5 git push", "nice -5 git push", "command git push", "builtin eval git push",
        "exec -a x git push", "watch -n 1 'git push'", "watch -x git push", "stdbuf -oL git push", "setsid git push", "flock a git push",
        "flock a -c 'git push'", "busybox sh -c 'git push'", "sudo env nice timeout 1 xargs git push", "trap 'git push' EXIT", "alias a='git push'",
        "sh <<< 'git push'", "bash -s a <<E\ngit push\nE", "sudo sh <<'E'\ngit push\nE", "source /dev/stdin <<< 'git push'",
        "git submodule foreach git push", "git rebase -x 'git push'", "sh -c \"git push $X\"", "sh -c \"git push $(a)\"", "sh <<< 'git push\\'",
    ])]);
    lines(FEW, &[(Ask, &["find . -exec chmod 600 {} +", "echo | xargs ls"]), (Allow, &["find . -name -exec", "find . -exec ls {} +"])]);
}

#[rustfmt::skip]
const UNKNOWABLE: &[&str] = &[
    "$X push", "\"$X\"", "$(a) b", "`a`", "gi? push", "/usr/bin/g[i]t push", "/bin/*", "git $X", "git $X push", "git pu$X", "git pus[h]", "git *",
    "git${IFS}push", "a | sh", "sh < file", "sh", "a | sudo -s", "sh <(a)", "source <(a)", ". \"$X\"", "eval \"$X\"", "sh -c \"echo $X\"",
    "sh <<E\necho $X\nE", "echo a > x.sh; sh x.sh", "xargs git", "xargs sudo", "xargs -I{} sh -c 'echo {}'", "find . -exec {} \\;", "parallel",
    "X='-exec git push ;'; find . $X", "timeout $(a) b", "git -C $(a) status", "f() { \"$@\"; }", "alias g=git", "git -c alias.p=push p",
    "hash -p /usr/bin/git g", "X='a[$(git push)]'; echo $((X))", "read X; ((X))", "echo $(($(cat a)))", "X=$(a); echo ${!X}", "echo ${X@P}",
    "declare -i X; X=$(a)", "PS4='$(git push)'; set -x; a", "BASH_ENV=a sh -c b", "env -S 'git\\_push'", "sed 'e git push' a", "echo 'unclosed", "a &&",
    "a[;#]$(git push)]=b", "sh <<< ]'a; git push'", "a <<E\\\n\n$(git push)\nE", 
];

#[test]
fn what_cannot_be_known_asks() {
    lines(NO_PUSH, &[(Ask, UNKNOWABLE)]);
    lines("", &[(Allow, UNKNOWABLE)]);
    lines("deny edit", &[(Ask, &["eval \"$X\""])]);
    lines(
        "deny bash git *; allow bash git log *",
        &[(Allow, &["git log $X"])],
    );
}

#[test]
#[rustfmt::skip]
fn changing_a_file_is_an_edit() {
    lines("deny edit; allow edit docs/*", &[
        (Deny, &[
            "a > f", "a >> f", "a >| f", "a &> f", "a &>> f", "a 2> f", "a >& f", "a <> f", "a > -", "> f", "{ a; } > f", "exec 3> f", "a > docs/../f",
            "rm f", "rm -- -f", "touch f", "mkdir -p d", "tee -a f", "truncate -s 0 f", "chmod +x f", "chmod -x f", "chown me f", "sed -i s/a/b/ f",
            "sed -ni.bak -e p f", "sed --in-pl p f", "sed -n 'w f' a", "sed 's/a/b/w f' a", "perl -pi -e a f", "sort -o f a", "uniq a f", "dd if=a of=f",
            "cp docs/a.md f", "cp docs/a.md src", "cp -t src docs/a.md", "mv README.md docs", "mv docs/a.md .", "ln -s a f", "rm src/*.rs", "rm {docs/a.md,f}",
            "curl -o f a", "tar czf f docs", "gzip f", "git diff --output=f", "git rm f", "find . -fprint f", "sudo tee f", "sh -c 'a > f'",
        ]),
        (Allow, &[
            "a > docs/f", "a > /dev/null 2>&1", "a >&2", "a 2>&-", "a > /dev/stderr", "a > >(b)", "rm docs/*.md", "cp README.md docs", "cp README.md docs/b",
            "sed -n 1,5p f", "sed 's/w/e/g; /re/d' f", "chmod 644 docs/a.md", "touch -r f docs/f", "tar tf f", "gzip -c f", "cd docs && touch f", "cd docs; touch f",
        ]),
        (Ask, &["rm $F", "a > \"$F\"", "xargs rm", "find . -exec rm {} +", "tar xf a", "a 3< f > /dev/fd/3", "ln -s docs/a.md docs/b; touch docs/b"]),
    ]);
    lines("deny edit", &[(Deny, &["rm $F", "xargs rm", "find . -delete", "rm -r docs", "patch < a"])]);
    lines("", &[(Allow, &["rm $F", "xargs rm"]), (Ask, &["a > .git/hooks/pre-commit", "cp a/mia-code.json .", "mv .mia-code a", "a > /etc/f"])]);
}

#[test]
#[rustfmt::skip]
fn using_a_file_is_a_read() {
    lines("deny read secrets/*; deny read ~/.ssh/*", &[
        (Deny, &[
            "cat secrets/db.txt", "a < secrets/db.txt", "echo $(< secrets/db.txt)", "head -n 1 link/db.txt", "cat s*/d?.txt", "cat [s]ecrets/*", "cat */*",
            "cat sec'rets'/db.txt", "cat {a,secrets/db.txt}", "cat $PWD/secrets/db.txt", "cat ~/.ssh/config", "cat \"$HOME/.ssh/config\"",
            "grep a secrets/db.txt", "grep -e a secrets/db.txt", "grep -f secrets/db.txt", "grep -r a secrets", "awk 1 secrets/db.txt", "sed 'r secrets/db.txt'",
            "cp secrets/db.txt a", "cp -r secrets a", "mv secrets a", "tar cf a secrets", "dd if=secrets/db.txt", "curl -d @secrets/db.txt a", "source secrets/db.txt",
            "cat /proc/self/cwd/secrets/db.txt",
        ]),
        (Allow, &["cat README.md", "cat docs/*", "grep secrets/db.txt README.md", "echo secrets/db.txt", "a | rg b", "rg b README.md", "diff <(a) <(b)", "cat '~/.ssh/config'"]),
        (Ask, &["cat $F", "cat secrets$F", "xargs cat", "grep -r a .", "grep -r a", "rg a", "cat ~root/a", "HOME=secrets; cat ~/db.txt", "shopt -s dotglob; cat docs/*"]),
    ]);
    lines("", &[(Allow, &["cat $F", "grep -r a ."]), (Ask, &["cat .env", "cat /etc/passwd", "cd /etc"])]);
    lines("deny read", &[(Deny, &["cat $F", "grep -r a ."])]);
}

#[test]
#[rustfmt::skip]
fn paths_follow_cd() {
    lines("deny read secrets/*", &[
        (Deny, &[
            "cd secrets && cat db.txt", "cd secrets; cat db.txt", "cd link && cat db.txt", "cd src && cat ../secrets/db.txt", "pushd secrets; cat db.txt",
            "cd nowhere; cat secrets/db.txt", "cd nowhere || cat secrets/db.txt", "rmdir src; cd src; cat secrets/db.txt", "(cd src); cat secrets/db.txt",
            "cd src | a; cat secrets/db.txt", "cd src & cat secrets/db.txt", "a $(cd src); cat secrets/db.txt", "a && cd src; cat secrets/db.txt",
            "if a; then cd secrets; fi; cat db.txt", "{ cd secrets; }; cat db.txt", "eval cd secrets; cat db.txt", "command cd secrets; cat db.txt",
            "f() { cd secrets; }; f; cat db.txt", "f() { cat db.txt; }; cd secrets; f", "for a in 1 2; do cat db.txt; cd secrets; done",
            "env -C secrets cat db.txt", "sh -c 'cd src'; cat secrets/db.txt", "! cd secrets || cat db.txt", "cd() { :; }; cd src && cat secrets/db.txt",
        ]),
        (Allow, &["(cd secrets); cat db.txt", "cd src && cat secrets/db.txt", "a; cd src || exit; cat secrets/db.txt", "cd $D && ls"]),
        (Ask, &["cd $D && cat db.txt", "cd - && cat db.txt", "trap 'cat db.txt' EXIT; cd secrets", "CDPATH=a; cd b && cat c"]),
    ]);
}

#[rustfmt::skip]
const DESTRUCTIVE: &[&str] = &[
    "rm -r a", "rm -f a", "rm a -fR", "rm --recursive a", "rm --rec a", "/bin/rm -rf a", "sudo rm -rf a", "xargs rm -f", "find . -delete", "git reset --hard",
    "git -C a reset HEAD~ --hard", "git clean -fdx", "git push -f", "git push --force-with-lease", "git push origin +main", "git push origin :old",
    "git push --delete origin old", "git branch -D a", "git branch --delete a", "mkfs.ext4 a", "dd if=a of=b", "wipefs a", "chmod -R 777 a", "chown -R me a",
    "psql -c 'drop table a'", "mysql -e'TRUNCATE a'", "sqlite3 a <<< 'DROP TABLE a'",
    "echo 'DROP TABLE a' | sudo -u b psql", "cat <<E | mysql\ntruncate a;\nE", "kubectl -n a delete pod b", "terraform destroy", "terraform apply -destroy",
];

#[test]
#[rustfmt::skip]
fn the_guard_asks_before_destruction() {
    lines("", &[(Ask, DESTRUCTIVE), (Allow, &[
        "rm a", "rm -- -rf", "echo rm -rf a", "git reset --soft", "git clean -n", "git push", "git branch a", "chmod -r a", "psql -c 'select dropped'", "kubectl get pods",
        "echo drop; psql", "cat drop.sql | psql", "echo 'select 1' | psql",
    ])]);
    let unguarded = Policy::builder().defaults().guard(false).build().unwrap();
    check(&unguarded, &pure(), "bash", &[(Allow, DESTRUCTIVE)]);
    lines("allow bash rm *; allow bash rm -rf target; allow bash git push *; allow bash git reset --hard *; deny bash find *", &[
        (Allow, &["rm -rf target", "git reset --hard HEAD"]),
        (Ask, &["rm -rf src", "rm -rf target src", "git push --force"]),
        (Deny, &["find . -delete"]),
    ]);
}

#[test]
fn input_beyond_the_limits_is_denied() {
    let open = Policy::ceiling(rules(""));
    let nested =
        |open: &str, close: &str, depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
    let shapes = [
        ("a $(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("eval ", ""),
        ("env ", ""),
        ("a ${b:-", "}"),
    ];
    for (start, end) in shapes {
        let shallow = open.decide(&bash(nested(start, end, 10)), &pure());
        assert_eq!(shallow.action(), Allow, "{shallow}");
        for depth in [70, 5_000] {
            let deep = open.decide(&bash(nested(start, end, depth)), &pure());
            assert_eq!(
                (deep.action(), deep.parts()[0].cause),
                (Deny, Cause::Limit),
                "{start} {depth}"
            );
        }
    }
    // The parser's stack comes on top of that of the analysis.
    for (start, end) in shapes {
        let line = format!("eval '{}'", nested(start, end, 5_000));
        for line in [
            format!("{}{line}", "command ".repeat(62)),
            nested("if a; then ", "; fi", 30).replace("then a", &format!("then {line}")),
        ] {
            assert_eq!(open.decide(&bash(line), &pure()).action(), Deny);
        }
    }
    let doubling: String = (0..40)
        .map(|n| format!("f{}() {{ f{n}; f{n}; }}; ", n + 1))
        .collect();
    for line in [
        "a".repeat((1 << 20) + 1),
        doubling,
        format!("a {}", "{".repeat(500_000)),
    ] {
        assert_eq!(
            open.decide(&bash(line), &pure()).parts()[0].cause,
            Cause::Limit
        );
    }
    let chain = open.decide(&bash("a && ".repeat(1_100) + "a"), &pure());
    assert_eq!(chain.parts()[0].cause, Cause::Limit);
    let many = policy(NO_PUSH).decide(&bash("a;".repeat(60_000) + "git push"), &pure());
    assert_eq!((many.action(), many.parts().len()), (Deny, 60_001));
    let long = format!("cat <<'E'\n{}E", "some text\n".repeat(100_000));
    assert_eq!(open.decide(&bash(long), &pure()).action(), Allow);
}

#[test]
#[rustfmt::skip]
fn options_before_a_subcommand_do_not_hide_it() {
    lines("deny bash kubectl apply *; deny bash terraform apply *; deny bash npm publish *; deny bash cargo publish *; deny bash docker rm *", &[
        (Deny, &[
            "kubectl -n prod apply -f a", "kubectl --context=a apply", "terraform -chdir=infra apply", "npm -w a publish", "cargo +nightly -q publish",
            "docker --context a rm b",
        ]),
        (Allow, &["kubectl -n apply get pods", "npm --version", "cargo +nightly test"]),
    ]);
    lines("deny bash git *; allow bash git --no-pager diff *; allow bash git --version; allow bash git -C *; deny bash git push *", &[
        (Allow, &["git --no-pager diff a", "git --version", "git -C a status"]),
        (Deny, &["git -C a push", "git --no-pager log", "/bin/git log"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn files_that_git_is_told_to_show_or_overwrite_are_judged() {
    lines("deny read secrets/*; deny edit src/*", &[
        (Deny, &[
            "git show HEAD:secrets/db.txt", "cd src; git show main:secrets/gone", "git cat-file -p :secrets/db.txt", "git diff main secrets/db.txt",
            "git blame secrets/db.txt", "git diff -b secrets/*", "git log -p -- secrets/db.txt", "git grep a -- secrets",
            "git checkout -- src/main.rs", "git checkout src/main.rs", "git restore -s HEAD~ src/main.rs", "git restore -SW src",
        ]),
        (Allow, &[
            "git diff", "git diff main -- src", "git show HEAD:README.md", "git log secrets/db.txt", "git diff --stat secrets/db.txt", "git show $X",
            "git checkout -b src/a", "git checkout main", "git restore --staged src/main.rs", "git grep a -- README.md", "git diff -- ':!docs'",
        ]),
        (Ask, &["git grep a", "git grep -Oless a -- README.md", "git checkout ."]),
    ]);
    lines("", &[
        (Ask, &["git show HEAD:.env", "git config core.hooksPath a"]),
        (Allow, &["git config user.name a", "git config --get core.hooksPath", "git grep a", "git checkout -- ."]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_script_is_not_taken_for_a_file() {
    lines("deny edit; allow edit docs/*", &[
        (Allow, &["sed -i '' '/a/d' docs/a.md", "jq --arg a b .c.key README.md"]),
        (Deny, &["sed -i '' s/a/b/ README.md", "sed -n -i '' README.md", "tree -o f"]),
        (Ask, &["jq --arg a b . c.key"]),
    ]);
}
