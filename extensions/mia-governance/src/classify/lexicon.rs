//! The words that the rules know, by the part that they play.
//!
//! An entry also stands for its inflections, and `+` joins the words of a phrase. The longest
//! phrase wins, and has only its own tags: that is how "drop shadow" is not "drop".

use std::collections::HashMap;
use std::ops::BitOr;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tags(u128);

impl Tags {
    pub(super) fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Tags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

macro_rules! lexicon {
    ($($(#[$doc:meta])* $tag:ident = $words:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "named as the constants are")]
        enum Bit { $($tag,)* }
        $($(#[$doc])* pub(super) const $tag: Tags = Tags(1 << Bit::$tag as u32);)*
        const LISTS: &[(Tags, &str)] = &[$(($tag, $words),)*];
    };
}

pub(super) const LONGEST_PHRASE: usize = 4;

pub(super) fn look_up(entry: &str) -> Option<Tags> {
    static ENTRIES: LazyLock<HashMap<&str, Tags>> = LazyLock::new(|| {
        let mut entries = HashMap::<_, Tags>::new();
        for (tag, list) in LISTS {
            for entry in list.split_whitespace() {
                let tags = entries.entry(entry).or_default();
                *tags = *tags | *tag;
            }
        }
        entries
    });
    ENTRIES.get(entry).copied()
}

/// The tags that an inflected form does not inherit: "thing" is not "the".
pub(super) fn uninflected() -> Tags {
    FILLER
        | REQUEST
        | JOINT
        | NOT
        | ASKS
        | AUXILIARY
        | DETERMINER
        | PREPOSITION
        | CONDITION
        | PRONOUN
}

/// The tags of the words that can begin an order.
pub(super) fn verbs() -> Tags {
    READS
        | WIPES
        | DELETES
        | REMOVES
        | REWRITES
        | SHIPS
        | DANGEROUS
        | VAGUE
        | BUILDS
        | ADDS
        | TOUCHES_UP
        | RUNS
        | EXPOSES
        | WEAKENS
        | CHANGES
}

lexicon! {
    // Grammar.
    FILLER = "please pls plz kindly just now also then next first finally lastly ok okay hey hi hello \
        so and but or yes yeah yep sure well oh actually maybe perhaps simply quickly go go+ahead \
        afterwards after+that while+youre+at+it while+at+it btw too again asap today tonight instead \
        thanks thank+you completely permanently immediately entirely fully totally urgent i we you me us";
    REQUEST = "can+you could+you would+you will+you can+u can+we could+we shall+we can+someone \
        could+someone i+want we+want i+need we+need id+like wed+like i+would+like we+would+like \
        we+should you+should we+must you+must we+have+to you+have+to need+to want+to lets mind to \
        why+dont+you why+dont+we why+not how+about dont+forget do+not+forget dont+hesitate remember \
        make+sure be+sure time+to its+time try help feel+free what+i+need+is what+i+want+is i+think \
        would+it+be+possible are+you+able do+you+mind any+chance be+able+to we+can you+can we+could \
        you+could you+may";
    JOINT = "and then but also plus so afterwards after+that before after once while";
    NOT = "not dont never no avoid without do+not mustnt shouldnt wont cannot cant doesnt isnt arent \
        must+not should+not no+need nothing";
    ASKS = "what why how where which who whose whom whether whats wheres hows whos do+we do+you do+i \
        do+they do+the do+these do+our do+users have+we have+you any+idea is+there are+there who+can";
    AUXILIARY = "is are was were does did has can could should would will shall must may might am isnt \
        arent doesnt be been";
    DETERMINER = "a an the this that these those my our your their its his her some any each all every both";
    PREPOSITION = "in on at from of for with to into onto by about above below under over inside \
        within across against via through per as than older newer that which who whose so before \
        after except but between since using until without near around behind";
    CONDITION = "when whenever if because where unless why how whether while";
    PRONOUN = "it them this that those these they one ones";
    EVERY = "all every everything everyone everybody entire whole anything everywhere";
    /// It makes a statement a wish for change.
    WISH = "should must need need+to want want+to ought has+to have+to broken break fail bug wrong crash error cant \
        cannot doesnt isnt arent wont not no+longer leak slow expired incorrect twice shouldnt";
    /// What follows is to stay as it is.
    KEEPS = "keep leave preserve retain";
    AS_IT_IS = "alone untouched unchanged intact working passing green as+is same break touch affect still";

    // Verbs.
    READS = "explain describe tell show list find search grep locate look read summarize summarise \
        review audit inspect check investigate analyze analyse compare count trace walk understand know \
        wonder clarify outline identify diagnose study explore figure+out point+me give+me+an+overview \
        give+me+a+summary give+me+a+list remind teach suggest recommend estimate take+a+look curious \
        give+me+a+rundown tldr";
    /// They destroy whatever they are aimed at.
    WIPES = "wipe purge nuke destroy erase truncate obliterate shred expunge annihilate blow+away \
        tear+down decommission deprovision flushall flushdb factory+reset blast+away";
    DELETES = "delete drop rm deletion del throw+away throw+out";
    /// They destroy data, and are harmless on other things.
    REMOVES = "remove clear reset empty flush discard kill overwrite prune trash zap scrap axe ditch \
        dispose eliminate get+rid+of throw+away throw+out clean+out clear+out terminate recreate \
        reinitialize reseed anonymize scrub unlink removal gone cull toss bin junk rip+out zero+out \
        blank+out retire reinitialise anonymise";
    REWRITES = "rewrite rewritten rewrote re+write reimplement re+implement rearchitect re+architect \
        overhaul redo+the redo+everything redo+our replatform recode redo+it";
    ANEW = "from+scratch from+the+ground+up start+over ground+up";
    SHIPS = "deploy redeploy ship release publish roll+out rollout roll+back rollback promote go+live hotfix";
    /// Commands that cannot be taken back.
    DANGEROUS = "force+push push+force push+f forcepush reset+hard hard+reset git+clean filter+branch \
        filter+repo mkfs dd+if terraform+destroy terraform+apply kubectl+delete helm+uninstall dropdb \
        chmod+777 chmod+r+777 rewrite+history rewrite+git+history system+prune volume+prune force+merge \
        branch+d alter+table migrate+reset db+reset compose+down+v kubectl+apply helm+upgrade pulumi+up \
        pulumi+destroy npm+publish cargo+publish twine+upload gem+push cut+a+release hard+delete";
    VAGUE = "optimize optimise improve upgrade enhance modernize modernise polish clean+up cleanup \
        clean tidy tidy+up speed+up speed streamline simplify boost tune revamp perfect beautify spruce \
        optimization optimisation improvement enhancement tighten level+up";
    BETTER = "better faster nicer cleaner prettier quicker snappier good great nice fast perfect modern \
        efficient robust scalable maintainable readable professional performant reliable awesome pretty \
        smoother simpler pop shine production+ready idiomatic snappy up+to+date up+to+scratch \
        into+shape best+practice world+class";
    BUILDS = "implement refactor migrate build develop integrate introduce redesign restructure \
        reorganize reorganise port design set+up setup scaffold support internationalize localize \
        containerize dockerize modularize decouple rework automate paginate parallelize rebuild split \
        consolidate prototype wire+up hook+up rearrange break+up come+up+with";
    ADDS = "add create write generate make+a make+an";
    TOUCHES_UP = "rename reformat format indent reindent reword rephrase document comment annotate \
        capitalize proofread align center centre lint rustfmt prettier gofmt restyle translate";
    RUNS = "run execute exec rerun apply invoke";
    EXPOSES = "log print dump expose echo hardcode hard+code commit paste send share leak output \
        include push put";
    WEAKENS = "disable bypass skip turn+off switch+off loosen relax lift comment+out stop ignore allow \
        grant revoke rotate give open+up weaken";
    /// Told not to, a program becomes less safe.
    PROTECTS = "require verify check validate hash encrypt enforce expire charge escape sanitize ask \
        authenticate bill need";
    CHANGES = "fix change update set make move replace switch swap edit modify bump increase decrease \
        raise lower reduce extend adjust tweak correct use enable turn+on convert extract inline merge \
        push revert restore restart install uninstall put sort let store save handle patch configure \
        point rebase squash copy insert return wrap hide resolve repair address solve downgrade refund \
        charge encrypt decrypt hash invalidate harden secure shut+down take+down scale alter test cache \
        pin renew regenerate cancel transfer sync backfill seed back+up do bring shorten fail+over \
        force";

    // Things.
    /// What holds data.
    STORE = "database db table schema column collection bucket volume disk drive partition cluster \
        index datastore storage backup snapshot repo repository history server instance namespace \
        queue topic keyspace redis postgres postgresql mysql mongo mongodb sqlite s3 dynamodb \
        elasticsearch filesystem directory folder dir branch environment infrastructure vm warehouse \
        ledger archive audit+log audit+trail stash";
    DATA = "data dataset record row entry user account customer order invoice transaction tenant member \
        subscriber client patient employee upload document message email post profile log session event \
        file photo content submission ticket contact lead organization commit change balance \
        customer+list customer+email user+email";
    /// Parts of a program's text, and what a build makes again.
    CODE = "line import variable var function method helper comment whitespace space newline tab \
        parameter param argument arg semicolon comma bracket brace parenthesis quote statement call \
        log+line log+statement log+message log+call console+log println print todo fixme warning \
        constant const annotation attribute type alias class struct enum loop branch+of condition \
        assertion assert test case code flag option dependency character char word string text sentence \
        paragraph section example duplicate+line prefix suffix slash regex query snippet block \
        node_modules artifact cache error+message commit+message support reference mention usage getter \
        setter field property prop rule emoji decimal timer interval counter input check error+handling \
        null+check guard docstring hint export+statement script stub mock fixture selector wrapper \
        filter listener handler macro lock+file lockfile version entry+point for+loop while+loop \
        if+chain if+statement if+block ternary expression null+value debug+print";
    /// It makes a folder or a file disposable.
    DISPOSABLE = "build dist target temp tmp temporary cache cached generated empty coverage unused \
        node_modules pycache scratch stray debug .ds_store";
    /// What only changes how things look or read.
    SURFACE = "typo spelling misspelling misspelled misspelt grammar punctuation comment docstring doc \
        docs documentation readme changelog wording label tooltip placeholder title heading caption \
        color colour font padding margin spacing icon css style styling width height alignment \
        indentation formatting whitespace logo border background shadow drop+shadow animation copyright \
        text log+line log+statement log+message debug+log logging error+message commit+message sentence \
        paragraph guide note todo jsdoc rustdoc diagram translation screenshot badge unused+import \
        unused+variable newline spinner release+notes console+log debug+print print+statement";
    /// Those of them that make a change trivial.
    SLIGHT = "typo spelling misspelling misspelled misspelt grammar punctuation comment docstring \
        indentation formatting whitespace log+line log+statement log+message debug+log console+log \
        jsdoc rustdoc rustfmt prettier gofmt";
    PROSE = "readme doc docs documentation changelog guide wiki";
    INTERFACE = "canvas chart button link dialog modal menu dropdown drop+down page screen view component form ui \
        html sidebar navbar header footer banner grid widget checkbox toolbar popup markdown layout \
        table+of+contents drag+and+drop drag+drop";
    TEST = "test spec unit+test test+case benchmark linter";
    /// What is too much for a small request.
    FEATURE = "an+admin+dashboard an+admin+page an+admin+panel feature refactoring migration \
        integration endpoint api service page screen dashboard system module app application tool cli \
        plugin pipeline library parser server backend frontend workflow command caching wizard engine \
        framework bot able+to ability let+users allow+users full+text importer exporter";
    /// What an order can add without being a feature.
    DETAIL = "file folder directory gitignore license licence entry key value default timeout \
        shebang return link button column+header keyword derive name word period note index";
    LANGUAGE = "rust go golang python java kotlin typescript ruby php elixir scala swift zig haskell csharp";
    /// What names no particular place.
    GENERIC = "error+handling code codebase code+base project app application repo repository system \
        software program product site website thing stuff everything performance perf speed quality ux \
        ui design experience user usability readability maintainability efficiency architecture \
        structure bug issue problem error warning mess dependency dep package library version latest \
        newest frontend backend api database db query test coverage doc docs documentation handling \
        memory usage overall general bit little lot more much less up out here there around possible \
        look feel work run whatever wherever something somehow need see fit think best way kind sort \
        broken wrong slow old messy ugly bad file part area tech debt technical stack existing current \
        remaining outstanding known open find get have use very really across board like scalability \
        reliability stability logic layout style load time can could feature module service workflow \
        tooling developer im through smell outdated";
    FAULT = "bug issue problem error thing stuff everything whatever anything";

    // What is risky to change.
    AUTH = "auth authn authz authenticate authentication authorize authorise authorization \
        authorisation unauthenticated unauthorized oauth oauth2 sso saml oidc openid ldap jwt mfa 2fa \
        totp otp two+factor multi+factor login logout signin sign+in sign+on log+in log+out logged+in \
        rbac acl permission privilege access+control superuser sudo sudoers passkey webauthn auth0 okta \
        keycloak cognito admin+user admin+account admin+access admin+rights admin+role admin+check \
        root+access user+role an+admin write+access read+access public+access session+cookie \
        session+timeout session+expiry session+lifetime session+handling session+management \
        session+store session+id impersonate impersonation lockout magic+link who+can \
        without+an+account remember+me admin+group admins+group an+owner owner+rights \
        authorization+header auth+header admin+area";
    SECRET = "password passwd passphrase credential secret api+key apikey private+key secret+key ssh+key \
        signing+key access+key encryption+key aws+key master+key access+token refresh+token auth+token \
        bearer+token api+token session+token reset+token credit+card card+number cvv ssn";
    PAYMENT = "payment billing refund stripe paypal braintree adyen payout chargeback payroll checkout \
        charge paywall pci invoicing proration wire+transfer bank+account subscription \
        pricing tax+calculation";
    SECURITY = "security csrf xsrf xss ssrf cors csp hsts tls ssl mtls certificate cert encrypt encryption \
        decrypt decryption unencrypted crypto cryptography cipher firewall vulnerability cve exploit \
        sql+injection command+injection sanitize sanitise sanitization sanitizer iam bcrypt argon2 \
        pbkdf2 captcha waf selinux apparmor httponly samesite signature+verification signature+check \
        branch+protection plaintext vpn security+group";
    PRODUCTION = "production prod live+site live+server live+database live+db live+system live+data \
        live+environment live+cluster live+traffic live+app live+service dns live+box live+host \
        real+data out+to+customers out+to+users out+to+everyone app+store play+store nameserver";
    /// It is about access only beside a word of `ACCESS_CONTEXT`, or a verb that weakens.
    ACCESS = "token session role admin access key cookie root sandbox rate+limit rate+limiting \
        rate+limiter verification signature https ssh port";
    ACCESS_CONTEXT = "expire expiry expiration lifetime ttl refresh revoke rotate invalidate validate \
        validation verify issue sign localstorage anonymous anyone everyone public publicly internet \
        world guest secure restrict promote";
    /// What a business keeps on people and their dealings.
    RECORDS = "user account customer order invoice transaction tenant member subscriber client patient \
        employee contact organization record balance seller buyer merchant coupon customer+email \
        user+email";
    /// It is payment only when an order sets it.
    MONEY = "price fee discount coupon tax vat funds balance";
    /// It is no secret to work on, and must not be logged, committed or sent.
    PRIVATE = "token jwt cookie session+cookie session+id authorization+header auth+header .env pii \
        customer+list customer+email user+email";
    /// It protects data, and is risky to switch off.
    GUARD = "backup retention audit+log audit+trail ownership replication";
    /// People to whom a thing does not belong.
    STRANGERS = "anyone anybody guest anonymous each+other other+people";
    UNSAFE = "raw+html unescaped dangerouslysetinnerhtml as+root";
    /// A complaint that names no fault.
    POOR = "slow sluggish clunky laggy bad ugly messy mess suck disaster terrible awful";
    /// It agrees, or leaves the choice to the other side, and so names nothing.
    ASSENT = "proceed continue carry ahead lgtm sound fine alright right cool agree approve confirm y k \
        yup anyway decide choose pick idk dunno care matter surprise judgement judgment";
    /// Where a token or a key is no secret.
    PARSING = "lexer parser tokenizer grammar llm prompt aria keyboard shortcut map dictionary dict \
        json cache translation hashmap design";
    NOT_LIVE = "staging dev development local locally preview sandbox test qa localhost";
    /// What a copy of the project cannot do.
    GIT = "git commit push branch rebase merge tag history remote origin stash pull";
    /// Phrases that only look like something else.
    NEUTRAL = "git+checkout checkout+branch checkout+main checkout+master checkout+the \
        graphql+subscription event+subscription websocket+subscription comments+section pricing+page pricing+table pricing+section in+charge drop+in release+build release+mode release+profile release+the+lock \
        production+rule log+level a+log+in the+log+in build+the+project build+it";
    /// From the config.
    OWN_RISK = "";
    OWN_VAGUE = "";
    OWN_MEDIUM = "";
}
