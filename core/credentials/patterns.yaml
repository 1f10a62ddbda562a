# Forge's rules for hard-coded secrets. Each captures the secret as VALUE; values.py then sets placeholders aside.
# `metadata.evidence` says what makes a match a secret: its own `shape`, the name of a `password` or of a `key`,
# or a `random` value. Both semgrep and Python's `re` run these patterns, so they keep to the syntax that both have.
rules:
  - id: provider-token
    message: An access token of a known service is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: shape}
    patterns:
      - pattern-regex: |-
          (?x) (?<![A-Za-z0-9]) (?P<VALUE>
              (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])       # AWS
            | AIza[\w-]{35} | GOCSPX-[\w-]{24,}              # Google
            | gh[opsur]_[A-Za-z0-9]{30,} | github_pat_\w{40,}
            | gl(?:pat|rt|dt|ptt)-[\w-]{20,}                 # GitLab
            | xox[abeprs]-\d[\w-]{20,} | xapp-\d-[\w-]{20,}  # Slack
            | [sr]k_live_[A-Za-z0-9]{16,} | whsec_[A-Za-z0-9]{24,}  # Stripe
            | sk-(?:ant|proj|svcacct|admin|or)-[\w-]{30,} | sk-[A-Za-z0-9]{32,}  # model providers
            | hf_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{40,} | npm_[A-Za-z0-9]{36}
            | SG\.[\w-]{20,}\.[\w-]{30,}                     # SendGrid
            | shp(?:at|ca|pa|ss)_[0-9a-f]{32} | do[opr]_v1_[0-9a-f]{64} | dckr_pat_[\w-]{24,}
            | hvs\.[\w-]{24,} | AGE-SECRET-KEY-1[A-Z0-9]{50,}
            | \d{8,10}:AA[\w-]{33}                           # Telegram
          )
      - focus-metavariable: $VALUE

  - id: webhook-url
    message: A webhook address, which is its own password, is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: shape}
    patterns:
      - pattern-regex: (?:hooks\.slack\.com/services/T\w+/B\w+|discord(?:app)?\.com/api/webhooks/\d+)/(?P<VALUE>[\w-]{20,})
      - focus-metavariable: $VALUE

  - id: private-key
    message: A private key is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: shape}
    patterns:
      # The header alone is how parsers and documentation mention a key.
      - pattern-regex: |-
          (?x) -----BEGIN\ [A-Z0-9 ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
          (?:[\s"'+,\#]|\\[rn]?|b(?=["'])|[A-Z][\w-]+:\ [^\n\\]{1,80}+){1,200}?
          (?P<VALUE>[A-Za-z0-9+/]{32,})
      - focus-metavariable: $VALUE

  - id: signed-token
    message: A signed JSON web token is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: shape}
    patterns:
      - pattern-regex: (?<![\w-])eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.(?P<VALUE>[\w-]{32,})
      - focus-metavariable: $VALUE

  - id: password-in-url
    message: An address in this file holds a password.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: password}
    patterns:
      - pattern-regex: ://[^\s:/@"']{0,100}+:(?P<VALUE>[^\s/@"']{1,200}+)@(?!(?:[\w.-]+\.)?example\b)[\w\[{$]
      - focus-metavariable: $VALUE

  - id: authorization-header
    message: The credentials of an Authorization header are written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: key}
    patterns:
      - pattern-regex: (?:\bBearer|(?i:authorization)\W{1,6}(?i:basic|token|bearer)) (?P<VALUE>[\w+/.~-]{16,}+=*)(?![(\[])
      - focus-metavariable: $VALUE

  - id: hard-coded-password
    message: A password is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: password}
    patterns:
      - pattern-regex: |-
          (?xi) (?: pass(?:word|wd|phrase) | (?<![a-z])(?:pass|pwd) | (?-i:(?<=[a-z])(?:Pass|Pwd)) )
          (?: [_-]?(?:prod|production|live|dev|staging|value|v?\d+) )?
          (?: \\?["']?\]? (?:[ ]?:[ ]*+[\w.\[\]|\ ]{1,40}?)? [ \t]*+ (?:[=!:]?=>?|:) \s{0,40}+ (?:\w{0,12}\(\s{0,40}+(?:default=)?)?  # assigned or compared
            | ["'] (?:,\s{0,40}+(?:default[ ]?=[ ]?)? | \)[ ]or[ ])                                              # a look-up's fallback
          ) [bru]{0,2} \\? (?:"{3}|'{3}|["'`]) (?P<VALUE>[^\s"'`]{6,200}+) ["'`]
      - focus-metavariable: $VALUE

  - id: hard-coded-key
    message: A secret key or token is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: key}
    patterns:
      - pattern-regex: |-
          (?xi) (?: secret | token | credentials? | (?<![a-z])auth
            | (?:api|app|access|account|auth|client|consumer|encryption|fernet|hmac|jwt|licen[cs]e|master|private|secret|service|signing|stripe|openai)[_.-]?key )
          (?: [_-]?(?:prod|production|live|dev|staging|value|base|v?\d+) )?
          (?: \\?["']?\]? (?:[ ]?:[ ]*+[\w.\[\]|\ ]{1,40}?)? [ \t]*+ (?:[=!:]?=>?|:) \s{0,40}+ (?:\w{0,12}\(\s{0,40}+(?:default=)?)?
            | ["'] (?:,\s{0,40}+(?:default[ ]?=[ ]?)? | \)[ ]or[ ])
          ) [bru]{0,2} \\? (?:"{3}|'{3}|["'`]) (?P<VALUE>[^\s"'`]{8,4000}+) ["'`]
      - focus-metavariable: $VALUE

  # Settings files, shell scripts and connection strings need no quotes. In code, a bare word is a variable.
  - id: password-in-settings
    message: A password is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: password, bare: true}
    patterns:
      - pattern-regex: |-
          (?xi) (?: pass(?:word|wd|phrase) | (?<![a-z])(?:pass|pwd) ) (?: [_-]?(?:prod|production|live|dev|staging|\d+) )?
          (?: [ \t]*+=[ \t]*+ | :[ \t]++ | :- | >(?=[^<\s]++</) ) (?P<VALUE>[^\s"'`;,<(\[\\]{6,200}+) (?![(\[])
      - focus-metavariable: $VALUE

  - id: key-in-settings
    message: A secret key or token is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: key, bare: true}
    patterns:
      - pattern-regex: |-
          (?xi) (?: secret | token | _auth
            | (?:api|app|access|account|auth|client|consumer|encryption|fernet|hmac|jwt|licen[cs]e|master|private|secret|service|signing|stripe|openai)[_.-]?key )
          (?: [_-]?(?:prod|production|live|dev|staging|base|\d+) )?
          (?: [ \t]*+=[ \t]*+ | :[ \t]++ | :- | >(?=[^<\s]++</) ) (?P<VALUE>[^\s"'`;,&<(\[\\]{8,4000}+) (?![(\[])
      - focus-metavariable: $VALUE

  # A name that only hints at a secret, such as MAPS_KEY or token_for_billing.
  - id: likely-secret
    message: A random value with the name of a key, token or password is written in this file.
    languages: [regex]
    severity: ERROR
    metadata: {evidence: random, bare: true}
    patterns:
      - pattern-regex: |-
          (?x) (?: _KEY (?<!PUBLIC_KEY)(?<!PUB_KEY)(?<!PUBLISHABLE_KEY)(?<!CACHE_KEY)(?<!HOST_KEY)(?<!SITE_KEY)
              (?<!GPG_KEY)(?<!IDEMPOTENCY_KEY)
            | (?i: (?:password|secret|token|api_?key)
              (?!\w{0,40}?(?:hash|digest|sha|md5|salt|id\b|url|name|file|address|fingerprint|public)) _\w{1,40}+ )
          ) ["']?\]? (?:[ ]?:[ ]?str)? [ \t]*+[=:][ \t]*+ b?["']? (?P<VALUE>[\w+/=.~-]{16,4000}+) (?![(\[])
      - focus-metavariable: $VALUE
