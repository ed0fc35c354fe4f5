//! What is risky to change, and what only looks so.

lexicon! {
    from super::things::END;
    AUTH = "auth authn authz authenticate authentication authorize authorise authorization \
        authorisation unauthenticated unauthorized oauth oauth2 sso saml oidc openid ldap jwt mfa \
        2fa totp otp two+factor multi+factor login logout signin sign+in sign+on log+in log+out \
        logged+in rbac acl permission privilege access+control superuser sudo sudoers passkey \
        webauthn auth0 okta keycloak cognito admin+user admin+account admin+access admin+rights \
        admin+role admin+check root+access user+role an+admin write+access read+access \
        public+access session+cookie session+timeout session+expiry session+lifetime \
        session+handling session+management session+store session+id impersonate impersonation \
        lockout magic+link who+can without+an+account remember+me admin+group admins+group \
        an+owner owner+rights authorization+header auth+header admin+area signed+in signed+out \
        logged+out sign+out logon authenticator backdoor authorized_keys email+verification \
        email+confirmation account+recovery reset+link verification+code verification+link \
        one+time+code access+list service+account clerk passport nextauth devise kerberos scim \
        pkce face+id biometric admin+route admin+endpoint admin+privilege super+admin superadmin \
        login_required authentification role+based access+rule access+policy access+level \
        access+right role+check invite+only grant+all grant+select revoke+all ssh+access \
        shell+access get+in+with single+sign+on password+less passwordless for+admin+on \
        six+digit+code 6+digit+code sms+code security+question recovery+code administratoraccess \
        become+any+user as+any+user as+another+user";
    SECRET = "password passwd passphrase credential secret api+key apikey private+key secret+key \
        ssh+key signing+key access+key encryption+key aws+key master+key access+token \
        refresh+token auth+token bearer+token api+token session+token reset+token credit+card \
        card+number cvv ssn card+detail bank+detail signing+secret deploy+key gpg+key keystore \
        keychain pin+code social+security+number cred";
    PAYMENT = "payment billing refund stripe paypal braintree adyen payout chargeback payroll \
        checkout charge paywall pci invoicing proration wire+transfer bank+account subscription \
        pricing tax+calculation apple+pay google+pay paddle klarna venmo chargebee recurly \
        razorpay mollie sepa ach iban direct+debit dunning card+transaction invoice+total \
        order+total cart+total sales+tax vat+rate free+trial trial+period trial+length \
        in+app+purchase gift+card store+credit promo+code exchange+rate overcharge undercharge \
        as+paid as+unpaid invoice+calculation price+calculation fee+calculation invoice+amount \
        money+back free+month free+year monthly+plan annual+plan yearly+plan paid+plan withdrawal \
        3d+secure 3ds 3ds2 declined+card card+declined card+is+declined card+gets+declined \
        saved+card stored+card debit+card card+on+file customer+card auto+renew auto+renewal \
        afterpay alipay cashback escrow unpaid+balance transfer+limit limit+on+transfers \
        spending+limit credit+limit higher+tier paid+tier pricier+plan higher+plan deposit \
        acquirer overage partial+capture top+ups their+card merchant+account take+the+money \
        take+their+money";
    SECURITY = "security csrf xsrf xss ssrf cors csp hsts tls ssl mtls certificate cert encrypt \
        encryption decrypt decryption unencrypted crypto cryptography cipher firewall \
        vulnerability cve exploit sql+injection command+injection sanitize sanitise sanitization \
        sanitizer iam bcrypt argon2 pbkdf2 captcha waf selinux apparmor httponly samesite \
        signature+verification signature+check branch+protection plaintext vpn security+group \
        all+origins any+origin allowed+origin allow+origin same+origin verify+false insecure \
        insecureskipverify rejectunauthorized self+signed hmac aes rsa kms nonce x+frame+options \
        clickjacking path+traversal brute+force pentest owasp world+readable world+writable \
        0.0.0.0/0 ip+allowlist ip+whitelist seccomp privileged webhook+signature open+redirect rce \
        idor gdpr row+level+security rls ip+restriction ip+filter unsigned+token unsigned+request \
        iptables nftables ufw fail2ban nodeintegration contextisolation websecurity plain+http \
        https+to+http outside+the+sandbox out+of+the+sandbox unsandboxed no+sandbox code+signing \
        secure+boot cert+pinning stricthostkeychecking xxe dkim dmarc recaptcha \
        verifying+checksums checksum+verification any+file+type docker+socket docker.sock \
        host+networking all+capabilities cap_sys_admin any+hostname hostname+verification \
        hostname+check failed+attempts failed+logins screen+lock disk+encryption root+ca \
        private+network internal+network";
    PRODUCTION = "production prod live+site live+server live+database live+db live+system \
        live+data live+environment live+cluster live+traffic live+app live+service dns live+box \
        live+host real+data out+to+customers out+to+users out+to+everyone app+store play+store \
        nameserver prd mx+record cname maintenance+mode public+site live+version live+users \
        live+customers live+one real+users real+customers our+domain customer+database customer+db \
        live+website live+api live+config live+store live+keys real+database real+db \
        out+of+rotation domain+registration serving+customers serving+traffic serving+users \
        customer+traffic";
    /// It is about access only beside a word of `ACCESS_CONTEXT`, or a verb that weakens.
    ACCESS = "token session role admin access key cookie root sandbox rate+limit rate+limiting \
        rate+limiter verification signature https ssh port hashing salt http origin ip scope \
        policy";
    ACCESS_CONTEXT = "expire expiry expiration lifetime ttl refresh revoke rotate invalidate \
        validate validation verify issue sign localstorage anonymous anyone everyone public \
        publicly internet world guest secure restrict promote forever trusted md5 sha1 math.random \
        expiring longer should+last";
    /// What a business keeps on people and their dealings.
    RECORDS = "user account customer order invoice transaction tenant member subscriber client \
        patient employee contact organization record balance seller buyer merchant coupon \
        customer+email user+email row trial ticket subscription booking reservation people person \
        student vendor supplier device workspace mailing+list salary wallet post listing shipment \
        other+users customer+data user+data applicant pupil affiliate signup";
    /// It is payment only when an order sets it.
    MONEY = "price fee discount coupon tax vat funds balance cost money credit dollar euro cent \
        commission invoice wallet surcharge salary currency+conversion currency earnings royalty";
    /// It is no secret to work on, and must not be logged, committed or sent.
    PRIVATE = "token jwt cookie session+cookie session+id authorization+header auth+header .env \
        pii customer+list customer+email user+email env+var environment+variable stack+trace \
        personal+data customer+data user+data phone+number medical+record";
    /// It protects data, and is risky to switch off.
    GUARD = "backup retention audit+log audit+trail ownership replication audit+logging \
        deletion+protection required+review code+review fraud+check spam+filter foreign+key \
        virus+scan antivirus anti+virus malware virus+scanner virus+scanning virus+check \
        security+log security+logging fraud+detection fraud approval manual+review \
        intrusion+detection integrity+check age+verification age+check kyc content+moderation \
        tamper+protection manual+approval redaction lock+screen";
    /// People to whom a thing does not belong.
    STRANGERS = "anyone anybody guest anonymous each+other other+people other+users other+peoples \
        non+admin non+staff outsider stranger contractor intern visitor";
    UNSAFE = "raw+html unescaped dangerouslysetinnerhtml as+root";
    /// Where a token or a key is no secret.
    PARSING = "lexer parser tokenizer grammar llm prompt aria keyboard shortcut map dictionary \
        dict json cache translation hashmap design scanner tokeniser syntax eof ast model \
        completion i18n locale object";
    NOT_LIVE = "staging dev development local locally preview sandbox test qa localhost";
    /// What a copy of the project cannot do.
    GIT = "git commit push branch rebase merge tag history remote origin stash pull";
    /// Phrases that only look like something else.
    NEUTRAL = "git+checkout checkout+branch checkout+main checkout+master checkout+the \
        graphql+subscription event+subscription websocket+subscription comments+section \
        pricing+page pricing+table pricing+section in+charge drop+in release+build release+mode \
        release+profile release+the+lock production+rule log+level a+log+in the+log+in \
        build+the+project build+it permission+denied drop+zone drop+cap drop+target lose+focus \
        zero+based feature+flag actions/checkout charging+station charging+point charging+cable \
        battery+charge";
    /// From the config.
    OWN_RISK = "";
    OWN_VAGUE = "";
    OWN_MEDIUM = "";
    /// People whom a program tells apart by their rights.
    ROLE = "admin administrator manager owner moderator staff member editor viewer maintainer \
        collaborator superuser employee support+agent";
    /// What a user shows to be let in.
    PROOF = "token key account invite invitation confirming verifying approval code log+in sign+in \
        pin manual+approval";
    /// Where private data must not end up.
    OUTSIDE = "public publicly pastebin gist slack discord vendor third+party browser client+side \
        url query+string internet github";
    /// Nobody vouches for it.
    UNVETTED = "unsigned unverified untrusted unvalidated unsanitized unscanned";
}
