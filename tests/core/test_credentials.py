"""⟦ and ⟧ enclose exactly what must be found. Values are put in at run time, so this file holds none."""

import base64
import random
import re
import string
from textwrap import dedent

import pytest

from forge.core.credentials import find_secrets

generator = random.Random(7)


def noise(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(generator.choices(alphabet, k=length))


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


BEGIN, END = (f"-----{word} PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))
VALUES = {
    "RANDOM": noise(24),
    "LONG": noise(64),
    "HEX": noise(16, "0123456789abcdef"),
    "CHOSEN": "Winter" + "2031!",
    "SIGNS": "r4(" + "Qz;8<k[Wm,2x",
    "BRACES": "w3$(" + "Rt8)zK1q",
    "SEALED": "AgB" + noise(200) + "=",
    "BEGIN": BEGIN,
    "END": END,
    "ENCODED_URL": encoded(f"postgresql://app:{noise(20)}@db/shop"),
    "ENCODED_KEY": encoded(f"{BEGIN}\n{noise(64)}\n{END}\n"),
    "ENCODED_NAME": encoded("the-administrator-of-the-shop"),
}
FILES = {
    "settings.py": r"""
        class Settings:
            café_password: str = field(default="⟦«CHOSEN»⟧", repr=False)
            api_key: str = Field(description="From page 2!", default="⟦«RANDOM»⟧")
            smtp_password: SecretStr = Field(default=SecretStr("⟦«CHOSEN»⟧"))
            token: str = field(default_factory=lambda: "⟦«RANDOM»⟧")
            mail: str = Field("", alias="MAIL_PASSWORD", default="⟦«CHOSEN»⟧")
            secret: Annotated[str, Field(max_length=64, default="⟦«RANDOM»⟧")]
            signing: SecretStr = "⟦«RANDOM»⟧"
            password: str = Field(default="", description="Needs 8 letters & 1 digit", alias="PASSWORD_2")
            password = models.CharField(max_length=128, help_text="sha256-hashed!", default=None)
        def connect(host, password: Annotated[str, Doc("x")] = "⟦«CHOSEN»⟧", *, user="admin1!"): ...
        parser.add_argument("-p", "--db-password", help="v2!", default="⟦«CHOSEN»⟧")
        user, password = "admin", "⟦«CHOSEN»⟧"
        PASSWORD = os.environ.get("X") or "⟦«CHOSEN»⟧"
        PASSWORD = "⟦q'8Z`w«CHOSEN»⟧"
        PASSWORD = "⟦my «CHOSEN» c4stle⟧"
        PASSWORD = "⟦«BRACES»⟧"
        TOKEN = "⟦k2" + "«RANDOM»⟧"
        API_KEYS = ["⟦«RANDOM»⟧", "read_only"]
        get(url, auth=("robot2!", "⟦«CHOSEN»⟧"))
        server.login("robot2!", "⟦«CHOSEN»⟧")
        ENV = [{"name": "DB_PASSWORD", "value": "⟦«CHOSEN»⟧"}, {"name": "REGION", "value": "«RANDOM»"}]
        DSN = "Server=db;User Id=app;Password=⟦r4(Qz8«CHOSEN»⟧;Pooling=true"
        DSN = "Server=db;User Id=app;Password={password2};Pooling=true"
        URL = "amqp://app:⟦«CHOSEN»@x⟧@queue/"
        KEY = ("«BEGIN»\n"
            "⟦«LONG»\n"
            "«LONG»\n"
            "Zm8=⟧\n«END»")
        ASSEMBLY = "Shop, Version=1.0.0.0, PublicKeyToken=«HEX»"
        PUBLIC_KEY_TOKEN = "«HEX»"
        next_page_token = "«RANDOM»"
        errors = {"password": "Must have 8 characters, 1 of them a digit!"}
        PASSWORD = "[secret:1a2b3c]"
        PASSWORD = f"{prefix}_{suffix}2"
        TOKEN = r"(?P<name>[A-Za-z_]\w*)|\d+"
        SECRET = "$(cat /run/secrets/db2)"
    """,
    "deploy.yaml": """
        # café 🙂
        kind: Secret
        stringData:
          password: |
            ⟦«RANDOM»⟧
          token: >-
            ⟦«LONG»
            «LONG»⟧
          stripe: ⟦«RANDOM»⟧
          clientId: «RANDOM»
          app.properties: |
            db.user=app
            db.password=⟦«SIGNS»⟧
        data:
          url: ⟦«ENCODED_URL»⟧
          tls.key: ⟦«ENCODED_KEY»⟧
          user: «ENCODED_NAME»
        ---
        kind: SealedSecret
        spec:
          encryptedData:
            password: «SEALED»
            api_key: >-
              «SEALED»
            db_password: ⟦«CHOSEN»⟧
        ---
        shared: &shared ⟦«CHOSEN»⟧
        password: *shared
        env:
          - value: '⟦«CHOSEN»⟧'
            name: DB_PASSWORD
          - {name: API_TOKEN, value: ⟦«RANDOM»⟧}
          - name: BUILD
            value: «RANDOM»
          - name: DB_PASSWORD
            valueFrom: {secretKeyRef: {name: db2, key: password2}}
          - name: DB_PASSWORD
            value: $(OTHER_PASSWORD_2)
          - MAIL_PASSWORD=⟦«SIGNS»⟧
        args: [--password, "⟦«CHOSEN»⟧", --region, eu-west-1a]
        db_password: ⟦«SIGNS»⟧ # old
        mail_password:
          ⟦«CHOSEN»⟧
        vault_password: !vault |
          $ANSIBLE_VAULT;1.1;AES256
          «LONG»
        sops_password: ENC[AES256_GCM,data:«RANDOM»,type:str]
        api_key: {secure: «LONG»}
        secret: !Ref Db2Secret1
        token: ${{ secrets.TOKEN_2 || github.token }}
        root_password: "{{ lookup('env', 'PASSWORD2') }}"
        admin_password: ${PASSWORD_2:?must be set}
    """,
    "chart/templates/job.yaml": """
        {{- if .Values.enabled }}
        name: {{ include "shop.name" . }}-job
        env:
          - value: ⟦«CHOSEN»⟧
            name: DB_PASSWORD
          - name: API_TOKEN
            value: {{ .Values.token | b64enc | quote }}
        {{- end }}
    """,
    "broken.yml": """
        a: [
        \t- name: DB_PASSWORD
          value: ⟦«CHOSEN»⟧
        token: |
          ⟦«RANDOM»⟧
    """,
    "task.json": r"""
        { // café "
          "environment": [{"value": "⟦«CHOSEN»⟧", "name": "DB_PASSWORD"}, {"name": "BUILD", "value": "«RANDOM»"},],
          "password": "⟦a\"b\u00e9'«CHOSEN»⟧",
          "apiKey": {"description": "v2!", "defaultValue": "⟦«RANDOM»⟧"},
          "publicKeyToken": "«HEX»", "labels": {"password": "Mot de passe (8 caractères)"}
        }
    """,
    "config.toml": """
        # it's a comment
        [database."main"]
        password = '''
        ⟦«SIGNS»⟧
        '''
        tokens = ["⟦«RANDOM»⟧"]
        [[variables]]
        key = "API_TOKEN"
        value = "⟦«RANDOM»⟧"
    """,
    "web.config": """
        <?xml version="1.0" encoding="utf-16"?>
        <configuration note="café">
          <add value="⟦«CHOSEN»⟧" key="SmtpPassword"/>
          <add key="Build" value="«RANDOM»"/>
          <assemblyIdentity name="Shop" publicKeyToken="«HEX»"/>
          <property name="db.password">⟦a&amp;«CHOSEN»⟧</property>
          <property><name>fs.secret.key</name><value>⟦«RANDOM»⟧</value></property>
          <password>
            <![CDATA[⟦«SIGNS»⟧]]>
          </password>
          <dict><key>Build</key><string>«RANDOM»</string><key>ApiKey</key><string>⟦«RANDOM»⟧</string></dict>
        </configuration>
    """,
    ".env.production": """
        DB_PASSWORD=⟦«SIGNS»⟧
        export MAIL_PASSWORD="⟦it's «CHOSEN»⟧" # old
        # OLD_PASSWORD=⟦«SIGNS»⟧
        ADMIN_PASSWORD=⟦«CHOSEN»;«CHOSEN»⟧
        ROOT_PASSWORD=${DB_PASSWORD_2}
        PASSWORD= # 8 or more
        PASSWORD_MIN_LENGTH=12
    """,
    "app.ini": """
        [db]
        password = ⟦«SIGNS»⟧ ; old
        token =
            ⟦«RANDOM»⟧
        mail_password = %(shared_2)s
    """,
    "Dockerfile": "ENV DB_PASSWORD ⟦«SIGNS»⟧\nARG TOKEN\n",
    "start.sh": "PASSWORD=$(pass show db2 | head -1)\nTOKEN=`cat token2`\nPASSWORD='⟦«SIGNS»\"⟧'\nPASSWORD=$1\n",
    "main.tf": 'variable "db_password" {\n  type = string\n  default = "⟦«CHOSEN»⟧"\n}\npassword = var.all["db2"]\n',
    "server.pem": "«BEGIN»\n⟦«LONG»\n«LONG»\nZm8=⟧\n«END»\n",
    "": "+DB_PASSWORD = '⟦«CHOSEN»⟧'\n password = read_password(file2)\n-token = field(default='⟦«RANDOM»⟧')",
}


def filled(text: str) -> str:
    return re.sub(r"«(\w+)»", lambda match: VALUES[match[1]], dedent(text).lstrip("\n"))


def marked(text: str, path: str) -> str:
    for secret in reversed(find_secrets(text, path)):
        text = f"{text[: secret.start]}⟦{text[secret.start : secret.end]}⟧{text[secret.end :]}"
    return text


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_each_secret_is_found_whole_and_nothing_else(path, mark, newline):
    expected = mark + filled(FILES[path]).replace("\n", newline)
    assert marked(re.sub("[⟦⟧]", "", expected), path).split("\n") == expected.split("\n")


@pytest.mark.parametrize(
    ("path", "line", "alphabet", "length"),
    [
        ("settings.py", "SECRET_KEY = {!r}", string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50),
        ("settings.py", "PASSWORD = {!r}", string.ascii_letters + string.digits + string.punctuation, 20),
        (".env", "PASSWORD=k{}", string.ascii_letters + string.digits + string.punctuation, 15),
    ],
)
def test_nearly_every_generated_password_is_found(path, line, alphabet, length):
    seeded = random.Random(3)
    texts = [line.format("".join(seeded.choices(alphabet, k=length))) for _ in range(400)]
    assert sum(bool(find_secrets(text, path)) for text in texts) >= 394


def test_long_and_repetitive_values_do_not_stall_the_search():
    text = f"dsn: {'a=b; ' * 200}!\ntoken: {'abc' * 100_000}\npassword: {VALUES['SIGNS']}\n"
    assert len(find_secrets(text, "a.yaml")) == 1


@pytest.mark.parametrize("line", ['login(password="«CHOSEN»")', 'TOKEN = "k2" + "«RANDOM»"'])
def test_a_dummy_in_a_test_counts_only_on_request(line):
    text = filled(line)
    assert not find_secrets(text, "tests/test_login.py")
    assert find_secrets(text, "tests/test_login.py", dummies=True)


@pytest.mark.parametrize(
    ("path", "start"),
    [("a.json", "[" * 5000), ("a.yaml", "[" * 2000), ("a.py", "\0"), ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a/>')],
    ids=["json", "yaml", "python", "xml"],
)
def test_a_file_that_cannot_be_parsed_is_still_searched(path, start):
    assert len(find_secrets(filled(f'{start}\npassword = "«SIGNS»"\n'), path)) == 1


def test_the_items_of_a_list_are_judged_one_by_one():
    short, long = ["7c1fd04b", "e3a95b62", "0d8e47af"], ["7c1fd04b" + "e3a95b62" + "0d8e47af", "4b"]
    assert [bool(find_secrets(f"SECRET_KEYS = {each}\n", "docs/keys.rst")) for each in (short, long)] == [False, True]
