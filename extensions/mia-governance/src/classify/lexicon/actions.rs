//! Verbs, by what they do to their object.

lexicon! {
    from super::grammar::END;
    READS = "explain describe tell show list find search grep locate look read summarize summarise \
        review audit inspect check investigate analyze analyse compare count trace walk understand \
        know wonder clarify outline identify diagnose study explore figure+out point+me \
        give+me+an+overview give+me+a+summary give+me+a+list remind teach suggest recommend \
        estimate take+a+look curious give+me+a+rundown tldr go+over double+check dig+into \
        look+into evaluate assess critique research print+the+number scan make+a+list brainstorm";
    /// They destroy whatever they are aimed at.
    WIPES = "wipe purge nuke destroy erase truncate obliterate shred expunge annihilate blow+away \
        tear+down decommission deprovision flushall flushdb factory+reset blast+away torch \
        vaporize demolish zero+out null+out blank+out nullify wipe+out";
    DELETES = "delete drop rm deletion del throw+away throw+out clear+out clean+out bulk+remove \
        mass+remove";
    /// They destroy data, and are harmless on other things.
    REMOVES = "remove clear reset empty flush discard kill overwrite prune trash zap scrap axe \
        ditch dispose eliminate get+rid+of throw+away throw+out clean+out clear+out terminate \
        recreate reinitialize reseed anonymize scrub unlink removal gone cull toss bin junk \
        rip+out zero+out blank+out retire reinitialise anonymise lose forget strip take+away chuck \
        clobber evict redact sunset deregister unregister yank zero reimport do+away+with blank \
        rid+of";
    REWRITES = "rewrite rewritten rewrote re+write reimplement re+implement rearchitect \
        re+architect overhaul redo+the redo+everything redo+our replatform recode redo+it \
        re+do+the re+do+everything redone build+it+over";
    ANEW = "from+scratch from+the+ground+up start+over ground+up from+zero start+again begin+again \
        start+fresh start+afresh clean+slate blank+slate greenfield square+one burn+it+down \
        new+implementation";
    SHIPS = "deploy redeploy ship release publish roll+out rollout roll+back rollback promote \
        go+live hotfix unpublish launch";
    /// Commands that cannot be taken back.
    DANGEROUS = "force+push push+force push+f forcepush reset+hard hard+reset git+clean \
        filter+branch filter+repo mkfs dd+if terraform+destroy terraform+apply kubectl+delete \
        helm+uninstall dropdb chmod+777 chmod+r+777 rewrite+history rewrite+git+history \
        system+prune volume+prune force+merge branch+d alter+table migrate+reset db+reset \
        compose+down+v kubectl+apply helm+upgrade pulumi+up pulumi+destroy npm+publish \
        cargo+publish twine+upload gem+push cut+a+release hard+delete stash+clear stash+drop \
        push+mirror reflog+expire pg+reset db+drop db+wipe migrate+fresh schema+drop \
        downgrade+base manage.py+flush ufw+disable iptables+f setenforce crontab+r sudo+bash \
        sudo+sh state+rm fdisk wipefs cdk+destroy apply+the+terraform";
    VAGUE = "optimize optimise improve upgrade enhance modernize modernise polish clean+up cleanup \
        clean tidy tidy+up speed+up speed streamline simplify boost tune revamp perfect beautify \
        spruce optimization optimisation improvement enhancement tighten level+up refine spruce+up \
        jazz+up freshen freshen+up spice+up sort+out iron+out future+proof smarten+up beef+up \
        fine+tune fix+up touch+up tighten+up tune+up polish+up declutter neaten elevate \
        supercharge facelift makeover tlc some+love your+magic once+over pay+down prettify whip \
        some+work needs+work smooth+out have+at+it work+your+magic needs+some+love";
    BETTER = "better faster nicer cleaner prettier quicker snappier good great nice fast perfect \
        modern efficient robust scalable maintainable readable professional performant reliable \
        awesome pretty smoother simpler pop shine production+ready idiomatic snappy up+to+date \
        up+to+scratch into+shape best+practice world+class pythonic elegant sleek slick beautiful \
        sexy fancy fancier leaner lighter tidier neater solid bulletproof stable usable intuitive \
        friendly user+friendly polished enterprise+grade production+grade next+level ready \
        presentable optimal sharper safer up+to+standard up+to+par suboptimal";
    BUILDS = "implement refactor migrate build develop integrate introduce redesign restructure \
        reorganize reorganise port design set+up setup scaffold support internationalize localize \
        containerize dockerize modularize decouple rework automate paginate parallelize rebuild \
        split consolidate prototype wire+up hook+up rearrange break+up come+up+with adopt unify \
        transition localise dockerise containerise modularise internationalise parallelise provide \
        offer instrument virtualize generalize generalise centralize centralise standardize \
        standardise build+out factor+out split+up architect schedule track connect";
    ADDS = "add create write generate make+a make+an";
    TOUCHES_UP = "rename reformat format indent reindent reword rephrase document comment annotate \
        capitalize proofread align center centre lint rustfmt prettier gofmt restyle translate \
        mention unindent dedent alphabetize italicize draft sketch";
    RUNS = "run execute exec rerun apply invoke re+run kick+off trigger";
    EXPOSES = "log print dump expose echo hardcode hard+code commit paste send share leak output \
        include push put check+in upload post embed forward unmask unredact";
    WEAKENS = "disable bypass skip turn+off switch+off loosen relax lift comment+out stop ignore \
        allow grant revoke rotate give open+up weaken whitelist allowlist trust exempt circumvent \
        suppress deactivate unblock lock+down grant+all grant+select revoke+all cut+off";
    /// Told not to, a program becomes less safe.
    PROTECTS = "require verify check validate hash encrypt enforce expire charge escape sanitize \
        ask authenticate bill need redact mask";
    CHANGES = "fix change update set make move replace switch swap edit modify bump increase \
        decrease raise lower reduce extend adjust tweak correct use enable turn+on convert extract \
        inline merge push revert restore restart install uninstall put sort let store save handle \
        patch configure point rebase squash copy insert return wrap hide resolve repair address \
        solve downgrade refund charge encrypt decrypt hash invalidate harden secure shut+down \
        take+down scale alter test cache pin renew regenerate cancel transfer sync backfill seed \
        back+up do bring shorten fail+over force turn flip toggle get take mark assign combine \
        separate swap+out pull+out accept treat assume deal+with take+care+of undo lowercase \
        uppercase normalize normalise finish";
    /// They disturb a system that is running.
    OPERATES = "restart reboot stop kill shut+down shut+off take+down bring+down turn+off \
        switch+off power+off pause halt drain cordon scale scale+down scale+up resize upgrade \
        downgrade fail+over cut+over repoint uninstall retire bounce ssh+into";
    /// Aimed at records, they change what is stored.
    MODERATES = "ban unban suspend deactivate reactivate lock unlock kick kick+off kick+out \
        reassign merge dedupe deduplicate archive expire cancel close void renumber backfill bulk \
        unsubscribe approve freeze auto+approve";
    /// They leave records as they are.
    PRESENTS = "sort show display return fetch load render get select filter cache group highlight \
        hide paginate export make fix handle support print log iterate loop map sum validate test \
        mock include use rename preload index";
    /// As verbs, they move money.
    PAYS = "bill credit debit invoice pay pay+out pay+back reimburse waive comp withdraw deduct \
        withhold top+up disburse remit cash+out write+off forgive";
}
