//! What a request is about.

lexicon! {
    from super::actions::END;
    /// What holds data.
    STORE = "database db table schema column collection bucket volume disk drive partition cluster \
        index datastore storage backup snapshot repo repository history server instance namespace \
        queue topic keyspace redis postgres postgresql mysql mongo mongodb sqlite s3 dynamodb \
        elasticsearch filesystem directory folder dir branch environment infrastructure vm \
        warehouse ledger archive audit+log audit+trail stash nas pvc pv rds kafka bigquery \
        firestore supabase cassandra clickhouse vault mailbox inbox wal blob+storage registry \
        trash recycle+bin db+server database+server main+server constraint unique+constraint \
        hypertable";
    DATA = "data dataset record row entry user account customer order invoice transaction tenant \
        member subscriber client patient employee upload document message email post profile log \
        session event file photo content submission ticket contact lead organization commit change \
        balance customer+list customer+email user+email booking reservation signup registration \
        subscription payment receipt shipment conversation recording attachment analytics metric \
        telemetry student vendor supplier workspace team company product inventory customer+data \
        user+data personal+data phone+number medical+record other+users real+users cv resume \
        applicant candidate pupil contract transcript id+scan";
    /// Parts of a program's text, and what a build makes again.
    CODE = "line import variable var function method helper comment whitespace space newline tab \
        parameter param argument arg semicolon comma bracket brace parenthesis quote statement \
        call log+line log+statement log+message log+call console+log println print todo fixme \
        warning constant const annotation attribute type alias class struct enum loop branch+of \
        condition assertion assert test case code flag option dependency character char word \
        string text sentence paragraph section example duplicate+line prefix suffix slash regex \
        query snippet block node_modules artifact cache error+message commit+message support \
        reference mention usage getter setter field property prop rule emoji decimal timer \
        interval counter input check error+handling null+check guard docstring hint \
        export+statement script stub mock fixture selector wrapper filter listener handler macro \
        lock+file lockfile version entry+point for+loop while+loop if+chain if+statement if+block \
        ternary expression null+value debug+print paren parens dot element digit letter arm await \
        break derive decorator generic trait interface lambda callback closure hook literal \
        operator array cast unwrap clone span div filename path extension symbol pragma directive \
        shim polyfill workaround hack mutex pointer buffer vector type+hint loading+state backtick \
        hyphen dash underscore colon env+var environment+variable stack+trace import+path \
        dead+code unused+function unused+parameter type+annotation trailing+comma else+branch \
        if+branch marker";
    /// It makes a folder or a file disposable.
    DISPOSABLE = "build dist target temp tmp temporary cache cached generated empty coverage \
        unused node_modules pycache scratch stray debug .ds_store";
    /// What only changes how things look or read.
    SURFACE = "typo spelling misspelling misspelled misspelt grammar punctuation comment docstring \
        doc docs documentation readme changelog wording label tooltip placeholder title heading \
        caption color colour font padding margin spacing icon css style styling width height \
        alignment indentation formatting whitespace logo border background shadow drop+shadow \
        animation copyright text log+line log+statement log+message debug+log logging \
        error+message commit+message sentence paragraph guide note todo jsdoc rustdoc diagram \
        translation screenshot badge unused+import unused+variable newline spinner release+notes \
        console+log debug+print print+statement faq gap radius opacity gradient alt+text \
        aria+label hover bold italic underline favicon subtitle tagline headline blurb cursor \
        z+index capitalization casing contrast illustration spelled spelt double+space overflow \
        scrollbar trace+log info+log warning+log error+log broken+link stray+print stray+echo";
    /// Those of them that make a change trivial.
    SLIGHT = "typo spelling misspelling misspelled misspelt grammar punctuation comment docstring \
        indentation formatting whitespace log+line log+statement log+message debug+log console+log \
        jsdoc rustdoc rustfmt prettier gofmt spelled spelt double+space trace+log info+log \
        warning+log error+log";
    PROSE = "readme doc docs documentation changelog guide wiki faq tutorial manual handbook \
        runbook release+notes";
    INTERFACE = "canvas chart button link dialog modal menu dropdown drop+down page screen view \
        component form ui html sidebar navbar header footer banner grid widget checkbox toolbar \
        popup markdown layout table+of+contents drag+and+drop drag+drop tab panel card carousel \
        slider toast picker tooltip nav avatar thumbnail spinner pane drawer accordion breadcrumb \
        chip";
    TEST = "test spec unit+test test+case benchmark linter test+suite e2e snapshot+test fixture \
        mock stub integration+test e2e+test slow+test";
    /// What is too much for a small request.
    FEATURE = "an+admin+dashboard an+admin+page an+admin+panel feature refactoring migration \
        integration endpoint api service page screen dashboard system module app application tool \
        cli plugin pipeline library parser server backend frontend workflow command caching wizard \
        engine framework bot able+to ability let+users allow+users full+text importer exporter \
        mode board feed tour editor calendar notification search integration+test e2e+test worker \
        microservice monorepo layer sdk client+library spell+check autocomplete generation \
        csv+import csv+export an+about+page onboarding+checklist";
    /// What an order can add without being a feature.
    DETAIL = "file folder directory gitignore license licence entry key value default timeout \
        shebang return link button column+header keyword derive name word period note index limit \
        length retry state delay sleep fallback target env+var environment+variable setting id \
        shortcut margin variant step";
    LANGUAGE = "rust go golang python java kotlin typescript ruby php elixir scala swift zig \
        haskell csharp rails django laravel svelte vue react angular next.js nextjs node flutter \
        elm clojure ocaml dart";
    /// What names no particular place.
    GENERIC = "error+handling code codebase code+base project app application repo repository \
        system software program product site website thing stuff everything performance perf speed \
        quality ux ui design experience user usability readability maintainability efficiency \
        architecture structure bug issue problem error warning mess dependency dep package library \
        version latest newest frontend backend api database db query test coverage doc docs \
        documentation handling memory usage overall general bit little lot more much less up out \
        here there around possible look feel work run whatever wherever something somehow need see \
        however most least fit think best way kind sort broken wrong slow old messy ugly bad file \
        part area tech debt technical stack existing current remaining outstanding known open find \
        get have use very really across board like scalability reliability stability logic layout \
        style load time can could feature module service workflow tooling developer im through \
        smell outdated accessibility a11y cruft kink wrinkle rough edge pass grade source \
        implementation setup base platform solution everywhere anywhere too quite kinda super \
        pretty got gotten getting become seem complain people month week lately left wide health \
        hygiene consistency responsiveness latency throughput footprint interface visual \
        appearance launch demo give squash come worth spot notice lying any off down anyone basic \
        stale broke needed necessary doing done bottleneck inefficiency inefficient junk crap whip \
        idea easier easy 10x 2x 100x twice complexity duplication working all+over+the+place many \
        help boss say shape next last few weve ive resource bloat defect flaw glitch flaky further \
        throughout practice suboptimal";
    FAULT = "bug issue problem error thing stuff everything whatever anything kink smell cruft \
        debt mess flaw defect glitch bloat";
    /// A complaint that names no fault.
    POOR = "slow sluggish clunky laggy bad ugly messy mess suck disaster terrible awful crap \
        crappy horrible garbage spaghetti bloated janky buggy unreadable dated rough gross meh \
        embarrassing";
    /// It agrees, or leaves the choice to the other side, and so names nothing.
    ASSENT = "proceed continue carry ahead lgtm sound fine alright right cool agree approve \
        confirm y k yup anyway decide choose pick idk dunno care matter surprise judgement \
        judgment";
    /// What runs, and has users.
    SYSTEM = "cluster rds ec2 replica load+balancer tier pod deployment node+pool fleet region \
        ingress gateway cdn primary db+server database+server main+server web+server mail+server";
    /// It is a running system only when it is taken down.
    SERVICE = "site website api server service database db postgres mysql redis nginx box host \
        machine";
    /// The whole program.
    WHOLE = "codebase code+base backend frontend app application project api system stack site \
        website platform monolith repo thing everything";
    /// It marks what is removed as clutter.
    LEFTOVER = "trailing leading extra stray redundant dead unreachable blank commented \
        commented+out superfluous unnecessary debug merged leftover";
    /// Upkeep of source text, which changes no behaviour wherever it is done.
    CHORE = "import import+path import+order lint lint+error lint+warning compiler+warning \
        deprecation+warning type+hint type+annotation dead+code semicolon trailing+comma \
        line+ending unused+function unused+parameter";
    /// Programs that format or check source text.
    CHECKER = "black ruff isort flake8 pylint mypy eslint prettier biome stylelint tsc rustfmt \
        clippy fmt gofmt vet rubocop shellcheck formatter linter pytest jest vitest rspec mocha \
        clang+format clang+tidy ktlint swiftlint swiftformat yapf autopep8 shfmt";
    /// Programs that manage data or machines, and whose subcommand says what happens.
    PROGRAM = "aws gcloud gsutil az kubectl helm heroku flyctl fly doctl docker podman vercel \
        netlify wrangler firebase terraform pulumi rclone mongosh psql gh mongo mysql sqlite3";
    /// Tools and libraries, of which trading one for another is a migration.
    TECHNOLOGY = "npm pnpm yarn bun deno webpack vite rollup esbuild babel jest vitest mocha \
        pytest cypress playwright selenium redux zustand mobx axios moment lodash jquery bootstrap \
        tailwind sass orm prisma sequelize sqlalchemy diesel sqlx graphql grpc websocket polling \
        express fastify flask fastapi tokio actix axum poetry uv gradle maven cmake bazel jenkins \
        kubernetes postgres postgresql mysql sqlite mongodb redis kafka rabbitmq esm commonjs \
        async/await javascript";
    /// What it takes a feature to make a program.
    CAPABLE = "offline responsive accessible multithreaded collaborative multilingual async \
        asynchronous concurrent parallel configurable customizable pluggable extensible resumable \
        sortable filterable searchable installable themeable realtime real+time multi+tenant \
        cross+platform";
    /// What holds values only while a program runs.
    MEMORY = "dataframe df notebook array dict dictionary map hashmap vec vector output response \
        result groupby payload string slice tuple cache+map";
    /// Where nothing but data is kept.
    STORAGE = "s3 bucket gcs glacier blob+storage object+storage cold+storage dynamodb bigquery \
        snowflake redshift firestore elasticsearch salesforce hubspot crm warehouse data+lake nas \
        minio";
}
