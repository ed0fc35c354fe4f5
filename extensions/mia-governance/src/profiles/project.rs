//! Project profiles: the rules that suit a kind of project.

use serde_json::{Map, Value, json};

pub(super) const NAMES: [&str; 4] = ["library", "app", "infra", "security-sensitive"];

const PUBLISHING: &str = "cargo publish, cargo +* publish, cargo yank, cargo release, npm publish, \
    npm * publish, npm unpublish, pnpm publish, pnpm * publish, yarn publish, yarn * publish, \
    bun publish, deno publish, jsr publish, changeset publish, lerna publish, semantic-release, \
    npx * publish, npx semantic-release, twine upload, * -m twine upload, uv publish, \
    poetry publish, hatch publish, flit publish, maturin publish, gem push, dotnet nuget push, \
    mvn deploy, mvn * deploy, *gradle* publish*, goreleaser, gh release create, make publish, \
    make release";

const MANIFESTS: &str = "Cargo.toml, package.json, deno.json, jsr.json, pyproject.toml, setup.py, \
    setup.cfg, go.mod, *.gemspec, pom.xml, build.gradle, build.gradle.kts, *.csproj, \
    composer.json, Package.swift, pubspec.yaml, mix.exs";

const DEPLOYING: &str = "npm run deploy*, pnpm deploy*, pnpm run deploy*, yarn deploy*, \
    yarn run deploy*, bun run deploy*, npx * deploy, make deploy*, just deploy*, *deploy.sh, \
    vercel, npx vercel, netlify deploy, fly deploy, flyctl deploy, wrangler deploy, \
    firebase deploy, serverless deploy, sls deploy, sam deploy, cdk deploy, kamal deploy, \
    cap * deploy, gcloud * deploy, railway up, heroku, git push heroku, docker push, \
    kubectl apply, kubectl * apply, kubectl rollout, helm install, helm upgrade";

const MIGRATIONS: &str = "migrations/*, Migrations/*, migration/*, migrate/*, alembic/versions/*";

const INFRASTRUCTURE: &str = "terraform, tofu, terragrunt, pulumi, cdk, kubectl, oc, helm, \
    helmfile, eksctl, argocd, flux, ansible, ansible-playbook, aws, gcloud, gsutil, az, doctl";

/// A reading verb counts only in its exact place: a `*` before it would match a changing one too.
const READING: [(&str, &str); 9] = [
    (
        "terraform, tofu, terragrunt",
        "plan, show, validate, output, graph, version, state list, state show",
    ),
    ("pulumi", "preview, version, stack ls"),
    (
        "kubectl, oc",
        "get, describe, logs, top, explain, diff, version, api-resources, config current-context",
    ),
    (
        "helm",
        "list, status, history, get, show, lint, template, version",
    ),
    (
        "aws ec2, aws ecs, aws eks, aws iam, aws lambda, aws logs, aws rds, aws cloudformation",
        "describe-*, list-*",
    ),
    ("aws", "s3 ls, sts get-caller-identity"),
    (
        "gcloud projects, gcloud compute instances, gcloud container clusters, gcloud run services",
        "list, describe",
    ),
    ("gsutil", "ls"),
    (
        "az account, az group, az vm, az aks, az resource",
        "list, show",
    ),
];

const SECRETS: &str = "*.env, *.env.*, .envrc, *.key, *.pem, *.p12, *.pfx, *.jks, *.tfstate, \
    id_rsa, id_ecdsa, id_ed25519, .netrc, .npmrc, .pypirc, .git-credentials, credentials, \
    credentials.json, secrets.json, secrets.yaml, secrets.yml, secrets.toml, .ssh/*, .aws/*, \
    .gnupg/*, .kube/config";

const NETWORK: &str = "curl, wget, ssh, scp, sftp, rsync, nc, ncat, socat, telnet, ftp, gh, \
    git clone, git fetch, git pull, git push, npm install, npm i, npm ci, npx, pnpm install, \
    pnpm add, yarn install, yarn add, pip install, pip3 install, uv add, uv sync, cargo install, \
    cargo add, go get, docker pull, docker push";

pub(super) fn settings(name: &str) -> Option<Value> {
    let permission = match name {
        "library" => json!({
            "bash": rules(commands(PUBLISHING), "ask"),
            "edit": rules(anywhere(MANIFESTS), "ask"),
        }),
        "app" => json!({
            "bash": rules(commands(DEPLOYING), "ask"),
            "edit": rules(anywhere(MIGRATIONS), "ask"),
        }),
        "infra" => {
            let reading = READING.into_iter().flat_map(|(programs, verbs)| {
                let with =
                    move |program| commands(verbs).map(move |verb| format!("{program} {verb}"));
                listed(programs).flat_map(with)
            });
            let mut bash = rules(commands(INFRASTRUCTURE), "ask");
            bash.extend(rules(reading, "allow"));
            json!({ "bash": bash })
        }
        "security-sensitive" => {
            let mut secrets = rules(anywhere(SECRETS), "deny");
            secrets.insert("*.env.example".to_owned(), "allow".into());
            let permission = json!({
                "read": secrets,
                "edit": secrets,
                "webfetch": "ask",
                "websearch": "ask",
                "bash": rules(commands(NETWORK), "ask"),
            });
            return Some(json!({ "permission": permission, "sandbox": { "mode": "required" } }));
        }
        _ => return None,
    };
    Some(json!({ "permission": permission }))
}

fn listed(list: &str) -> impl Iterator<Item = &str> {
    list.split(", ")
}

fn commands(list: &str) -> impl Iterator<Item = String> {
    listed(list).map(|command| format!("{command} *"))
}

fn anywhere(list: &str) -> impl Iterator<Item = String> {
    listed(list).map(|name| match name.starts_with('*') {
        true => name.to_owned(),
        false => format!("**/{name}"),
    })
}

/// A JSON map may sort its keys. Each exception still follows its rule, since `*` sorts first.
fn rules(patterns: impl Iterator<Item = String>, action: &str) -> Map<String, Value> {
    patterns.map(|pattern| (pattern, action.into())).collect()
}
