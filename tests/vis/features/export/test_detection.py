"""Keys are put together here, so that no scanner takes this file for a leak."""

import base64
import json
import random
import string
from hashlib import sha256
from unicodedata import normalize
from urllib.parse import quote

import pytest

from vis.features.masking.secrets.found import Secret
from vis.features.masking.secrets.masking import Masking
from vis.features.masking.secrets.survey import Survey
from vis.features.masking.secrets.text_finder import TextFinder

TAIL = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=200))
KEY_LINES = [TAIL[:64], TAIL[64:128], TAIL[128:140] + "=="]
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))


def masked(*values):
    survey = Survey()
    for value in values:
        survey.value(value)
    masking = Masking(survey.secrets, images=False)
    results = [masking.value(value) for value in values]
    # A journal's line is left unread if one search finds nothing in it.
    assert [json.loads(masking.line({"output": value}))["output"] for value in values] == results
    return results


@pytest.mark.parametrize(
    "key",
    [
        *(
            prefix + TAIL[:length]
            for prefix, length in {
                "sk-": 48,
                "sk-ant-api03-": 95,
                "sk-proj-": 120,
                "sk-kimi-": 64,
                "ghp_": 36,
                "github_pat_": 82,
                "glpat-": 20,
                "AIza": 35,
                "hf_": 34,
                "sk_live_": 99,
                "npm_": 36,
                "xoxb-1234567890-1234567890123-": 24,
                "https://hooks.slack.com/services/T01/B02/": 24,
                "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.": 43,
                f"SG.{TAIL[100:122]}.": 43,
            }.items()
        ),
        "AKIA" + TAIL[:16].upper(),
    ],
)
@pytest.mark.parametrize("around", ["use {}.", "钥匙是{}吗", "a\\n{}\\nb", "x=%22{}%22", "_{}_ ", "xx{}"])
def test_a_provider_key_is_known_by_its_shape(key, around):
    [text] = masked(around.format(key))
    assert key[-12:] not in text
    assert "[masked-" in text


@pytest.mark.parametrize(
    "value",
    ["hunter2", "swordfish", "Tr0ub4dor-3xyz", "my_secret_word", "Pa(ss)w0rd#1", "p4$s!w0rd%^", TAIL[:40]],
)
@pytest.mark.parametrize(
    "form",
    [
        "DB_PASSWORD={}",
        "export API_KEY='{}'",
        "   12\tSECRET_KEY_BASE={}",
        "+AWS_SECRET_ACCESS_KEY={} ./deploy",
        "PGPASSWORD={} psql",
        'password = "{}"',
        "password = {}\n",
        "  db_password: {}  # for now",
        "- MYSQL_ROOT_PASSWORD={}",
        'api_key: str = "{}"',
        "const clientSecret = `{}`;",
        "'passwd' => '{}',",
        'os.environ["AUTH_TOKEN"] = "{}"',
        'os.getenv("DB_PASS", "{}")',
        '{{"accessToken": "{}", "n": 1}}',
        'got {{\\"password\\":\\"{}\\"}} back',
        "<password>{}</password>",
        "- name: DB_PASSWORD\n  value: {}",
        "ENV NPM_TOKEN {}",
        "tool --password {} -v",
        "tool --api-key={}",
        "mysql -u app -p'{}' shop",
        "curl -u me:{} https://example.test",
        "postgres://app:{}@db:5432/shop",
        "redis://:{}@cache",
        "https://example.test/?a=1&access_token={}&b=2",
        "Server=db;Password={};User=app",
        "curl -H 'Authorization: Bearer {}' x",
        "curl -H 'X-Api-Key: {}' x",
        "Cookie: theme=a; sid=x{}",
        "the password is `{}`",
        "**Password:** {}",
        "password: |\n  {}",
        '"api_key":\n  "{}"',
        'process.env.JWT_SECRET || "{}"',
        "${{DB_PASSWORD:-{}}}",
        'get(url, auth=("me", "{}"))',
        "STRIPE_KEY={}",
        "数据库密码：{}，谢谢",
        "API_\x1b[31mKEY\x1b[0m={}",
        "PASSWORD=&quot;{}&quot;",
        "CREATE USER app IDENTIFIED BY '{}';",
        "db:\n  password:\n    {}\n  host: x",
        "   3\t  password:\r\n   4\t    {}\r\n",
        "api_keys:\n  - first1234\n  - {}",
        'api_keys = ["{}", "x"]',
        "password: !!str {}\n",
        "kind: Secret\nstringData:\n  database: {}\n",
        "data:\n  database: {}\nkind: Secret\n",
        "   - name: DB_PASSWORD\n-    value: old12345\n+    value: {}\n",
        'variable "db_password" {{\n  default = "{}"\n}}',
        "<key>APIKey</key>\n<string>{}</string>",
        "<password><![CDATA[{}]]></password>",
        "mysql -uroot -p{} shop",
        "mysql -u root \\\n  -p{} shop",
        "curl -sS \\\n  -u me:{} x",
        "curl -su 'me:{}' x",
        'curl -H "Authorization: {}" x',
        "echo '{}' | docker login -u me --password-stdin",
        "kubectl create secret generic x --from-literal=db={}",
        "sqlcmd -U sa -P {}",
        "SSHPASS={} sshpass -e",
        "UID=a;PWD={};",
        "me:{}@tcp(db:3306)/shop",
        'smtp.login("me", "{}")',
        'user.setPassword("{}")',
        '"password": "{}[...truncated]',
        'run(["tool", "--api-key", "{}"])',
        '{{:user "a" :password "{}"}}',
        'const apiKey string = "{}"',
        'var password = []byte("{}")',
        "define( 'DB_PASSWORD', '{}' );",
        "CREATE USER app WITH PASSWORD '{}';",
        "user,password,role\nann,{},admin\n",
        "| host | 密码 |\n|---|---|\n| db | {} |\n",
    ],
)
def test_a_value_is_secret_by_its_place(form, value):
    assert value not in masked(form.format(value))[0]


@pytest.mark.parametrize(
    "form",
    [
        "my password is {}.",
        "The password for the shop is {}, thanks",
        "Password: {} (temporary)",
        "password:\n  {}",
        "mysql -p{}",
        "user admin, password: {}, port 22",
        "next=%2Fback%3Faccess_token%3D{}%26a%3D1",
        "url=postgres%3A%2F%2Fme%3A{}%40db",
        "postgres://me:{}[...truncated]",
    ],
)
def test_a_password_of_plain_letters_is_masked_in_its_place_and_elsewhere_if_it_is_no_word(form):
    assert "swordfish" not in masked(form.format("swordfish"))[0]
    assert "openthegateplease" not in "".join(
        masked(form.format("openthegateplease"), "try openthegateplease")
    )


@pytest.mark.parametrize("form", ["see /a?key={}.", "/a?b=1&auth={}&c=2", '"/a?Key={}"', "/a?key={}"])
def test_a_short_key_in_a_query_is_masked_if_it_is_no_name(form):
    assert masked(form.format("a8f3k2x9")) == [form.format("[masked-assignment-1]")]


@pytest.mark.parametrize(
    "form",
    [
        "postgres://bob:x/{}@db/shop",
        "Bearer {}",
        "curl -b 'sid={}' localhost",
        "sshpass -p {} ssh db",
        "ldapsearch -w {}",
        "redis-cli -a {}",
        "keytool -list -srckeypass {}",
        "htpasswd -b users bob {}",
        "docker login -p {}",
        "gh secret set DB --body {}",
        "openssl rsa -passin pass:{}",
        "echo bob:{} | chpasswd",
        "masterauth {}",
        "ConvertTo-SecureString {}",
        "jwt.sign(claims, '{}')",
        "Password for bob@db: {}",
    ],
)
def test_a_password_with_no_random_shape_is_masked_by_its_place(form):
    assert masked("sunshine7") == ["sunshine7"]
    assert "sunshine7" not in masked(form.format("sunshine7"))[0]


def test_a_key_that_was_cut_short_is_masked():
    assert TAIL[:10] not in masked(f"ghp_{TAIL[:10]}[...truncated]")[0]


def test_what_a_secret_in_base64_stands_for_is_learnt():
    secret = {"kind": "Secret", "data": {"db": base64.b64encode(b"opensesame").decode()}}
    assert masked(secret, "try opensesame")[1] == "try [masked-assignment-1]"


def test_a_private_key_in_base64_is_masked():
    encoded = base64.b64encode("\n".join([BEGIN, *KEY_LINES, END]).encode()).decode()
    assert masked(encoded) == ["[masked-generated-1]"]


@pytest.mark.parametrize(
    "path",
    [
        "c:\\users\\{}\\a",
        "file:///c%3A/Users/{}/a",
        "dir=%2FUsers%2F{}%2Fa",
        "\\\\wsl$\\Ubuntu\\home\\{}\\a",
        "~/.claude/projects/-Users-{}-shop",
        "c:/users/{}/a",
        "/c/Users/{}/a",
        "/cygdrive/d/USERS/{}/a",
        "//files/share/Users/{}/a",
        "\\\\files\\Users\\{}\\a",
        "/System/Volumes/Data/Users/{}/a",
    ],
)
def test_a_home_is_known_however_it_is_written(path):
    assert masked(path.format("mlopez")) == [path.format("[user-1]")]


@pytest.mark.parametrize(
    "home",
    [
        "C:/Users/{}",
        "c:\\users\\{}",
        "/c/Users/{}",
        "//files/share/Users/{}",
        "/Users/{}",
        "/private/Users/{}",
    ],
)
def test_the_own_user_name_is_masked_in_every_spelling(home):
    name = "Zoë van Dijk"
    spellings = [
        name,
        name.upper(),
        name.lower(),
        normalize("NFD", name),
        quote(name),
        name.replace(" ", "\\ "),
    ]
    texts = masked({"cwd": home.format(name) + "/shop"}, *(f"by {each}." for each in spellings))
    assert set(texts[1:]) == {"by [user-1]."}


def test_another_users_name_is_masked_whole_in_a_windows_path():
    assert masked("see D:/users/Ana Lopez/a.txt and /home/ana or b/c") == [
        "see D:/users/[user-1]/a.txt and /home/[user-2] or b/c"
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "form", ["{}", "call(1, '{}')", "  3 | ann | {} |", "改成{}吧", "https://a.test/v3/{}/b"]
)
def test_a_generated_value_is_masked_with_no_name(form, seed):
    rng = random.Random(seed)
    mixed = string.ascii_letters + string.digits
    for letters, length in ((mixed, 20), (mixed + "+/", 44), (mixed + "-_", 32), ("0123456789abcdef", 32)):
        value = "".join(rng.choices(letters, k=length))
        [text] = masked(form.format(value))
        assert not any(value[at : at + 6] in text for at in range(length - 5)), text


@pytest.mark.parametrize(
    "value", ["Summer2024!", "xQ7f1@Lm2p#Zk9w", "k#9Vq&2x^Tb!7w$e", "R7KQ2-9XWZD-4HJT8-PV3MB"]
)
def test_a_password_is_known_by_its_shape(value):
    assert masked(f"connect('db', '{value}')") == ["connect('db', '[masked-generated-1]')"]


@pytest.mark.parametrize(
    "form",
    ["log in with password {} please", "把密码改成 {} 吧", "пароль: {}", "ssh a pw {}", "login: ann / {}"],
)
def test_a_chosen_password_is_masked_soon_after_its_name(form):
    assert masked(form.format("hunter22"), "try hunter22")[1] == "try [masked-assignment-1]"


@pytest.mark.parametrize(
    "form",
    [
        "commit {}",
        "{}  dist/a.tar.gz",
        "image@sha256:{}",
        'checksum = "{}"',
        "git show {}",
        "a.test/commit/{}",
    ],
)
def test_a_hash_in_its_usual_place_stays_everywhere_unless_it_is_named_as_a_key(form):
    digest = sha256(form.encode()).hexdigest()
    texts = [form.format(digest), f"I read {digest}."]
    assert masked(*texts) == texts
    assert digest not in masked(texts[1])[0]
    assert digest not in "".join(masked(*texts, f"the key is {digest}"))


def test_an_id_is_the_sessions_own_only_outside_what_a_model_wrote():
    assert masked({"toolCallId": TAIL[:24]}, f"see {TAIL[:24]}")[1] == f"see {TAIL[:24]}"
    assert TAIL[:24] not in str(masked({"args": {"id": TAIL[:24]}}))


@pytest.mark.parametrize("seed", range(5))
def test_the_finder_finds_what_a_plain_search_does(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices("ab1 é-", [5, 5, 5, 1, 1, 1], k=17_000))
    starts = [8190, *rng.sample(range(len(text)), 120)]
    wanted = {text[start : start + rng.randint(2, 14)] for start in starts} | {"é-", "zz"}
    expected = [(at, each) for each in wanted for at in range(len(text)) if text.startswith(each, at)]
    assert sorted(TextFinder(wanted).find(text)) == sorted(expected)


def test_a_user_name_of_two_words_is_masked_in_its_bucket_too():
    assert masked({"cwd": "C:\\Users\\Ana Lopez"}, "wd_ana-lopez_12")[1] == "wd_[user-1]_12"


@pytest.mark.parametrize(
    "text",
    [
        "token = lexer.next_token()",
        "self.password = password",
        "def login(user: str, password: str) -> None:",
        "client = Client(api_key=api_key, token=self.token)",
        'password = os.environ["DB_PASSWORD"]',
        "const apiKey = process.env.API_KEY;",
        "API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=<your secret>",
        "max_tokens=4096 token_count = 12345678 PWD=/srv/app",
        'if token == "ident": pass',
        "shop/token.py:8:def load():",
        "3 passed, 1 failed: test_password_reset",
        'CACHE_KEY = "users"',
        "commit 5f228deafe525f3d8dec044cacecab436dfeca09",
        "the token is invalid, and the password was wrong",
        "see https://example.test:8080/a@b and src/pages/home/About.tsx",
        "the task-runner-for-nightly-builds and sk-learn-is-a-library-name",
        "password: Optional[str] = None",
        "if not token:\n    continue",
        "the password is incorrect. The password is required",
        "secrets:\n  - database\n",
        "kind: ConfigMap\ndata:\n  region: westerly\n",
        "mysql --port 3306 shop",
        "docker run --name mongo -p 27017:27017 mongo",
        "the requirepass directive",
        "token = line[start:pos]",
        "passwd = passwd or ''",
        "user, password = credentials",
        "user_pass = '%s:%s' % pair",
        "parser.onToken = (token, value) => 1",
        'typeof apiKey === "string"',
        "return token = 16;",
        'HEX_PAT = "[0-9A-Fa-f]{1,4}"',
        "/items?key=category&key=user12345&key=h264video&key=img2024a1.png",
        "IPv4Address, b64encode, XMLHttpRequest2, GL_RGBA32F, sqlite3_bind_int64, Ed25519PrivateKey",
        "/tmp/tmpk3j2h1x9/a.py in web-7d9f8b6c5-x2k4j at 0x7f3a2b1c4d50, main.py#L315-L342",
        f'"integrity": "sha512-{TAIL[:86]}=="',
        "the password hash is sha256, and request id 3f1c9a2e-77b4-4c0d-9e21-5b8a6d0f4e13 failed",
        "V4L2_MPEG_VIDEO_H264_VUI_SAR_IDC_40x33, 1:9.2p1-2+deb12u5, <ann@linux-ipv6.test>",
        "e812242f Read the keys\nf6e20009 Rotate a token\n^1aaee01d (Ann 2027-01-02 1) a",
        "def derive(password: ReadableBuffer, salt: bytes): ...",
        "Bearer authentication, or Basic authentication",
    ],
)
def test_ordinary_text_stays(text):
    assert masked(text) == [text]


def test_a_value_found_once_is_masked_in_every_form():
    value = 'Zq8"x&<7/k p'
    copies = [
        f"it was {value}!",
        json.dumps({"note": value}) + " and more",
        "Zq8&quot;x&amp;&lt;7/k p",
        "Zq8%22x%26%3C7%2Fk%20p",
        base64.b64encode(value.encode()).decode(),
    ]
    for text in masked({"password": value}, *copies)[1:]:
        assert "[masked-assignment-1]" in text
        assert "Zq8" not in text


def test_what_is_left_of_a_cut_secret_is_masked():
    value = TAIL[:40]
    masking = Masking([Secret("assignment", value)], images=False)
    texts = (f"a title {value[:9]}…", f"{value[-10:]} a tail", f"x {value[13:27]} y")
    cut = [*map(masking.text, texts)]
    assert cut == [each.format("[masked-assignment-1]") for each in ("a title {}…", "{} a tail", "x {} y")]


def test_a_value_too_ordinary_to_mask_everywhere_is_masked_where_it_is_set():
    assert masked("PASSWORD=admin", "the admin page") == ["PASSWORD=[masked-assignment-1]", "the admin page"]
    assert masked("DB_PASSWORD=postgres", "run postgres")[1] == "run postgres"


@pytest.mark.parametrize(
    "text",
    [
        "\n".join([BEGIN, *KEY_LINES, END]),
        "\\n".join([BEGIN, *KEY_LINES, END]),
        "\r\n".join(f"{number}\t{line}" for number, line in enumerate([BEGIN, *KEY_LINES, END], 1)),
        "\n".join([BEGIN, *KEY_LINES[:2]]),
        "\n".join([*KEY_LINES[1:], END]),
    ],
)
def test_no_line_of_a_private_key_is_left(text):
    assert not any(line[:10] in masked(text)[0] for line in KEY_LINES)


def test_the_password_inside_a_basic_header_is_learnt():
    header = "Authorization: Basic " + base64.b64encode(b"me:opensesame").decode()
    assert masked(header, "try opensesame")[1] == "try [masked-header-1]"


@pytest.mark.parametrize(
    "home", ["/home/mlopez", "/Users/mlopez", "C:\\Users\\mlopez", "/mnt/c/Users/mlopez"]
)
def test_the_user_name_is_masked_as_a_word_too(home):
    _, listing = masked({"cwd": f"{home}/shop"}, "-rw-r--r-- mlopez wd_mlopez_12")
    assert listing == "-rw-r--r-- [user-1] wd_[user-1]_12"


def test_a_user_name_that_is_a_common_word_is_masked_in_paths_only():
    assert masked({"cwd": "/home/dev"}, "cd /home/dev/a; npm run dev >/dev/null")[1] == (
        "cd /home/[user-1]/a; npm run dev >/dev/null"
    )


def test_json_inside_a_text_is_masked_however_it_is_escaped():
    text = '{"password": "a\\u0026b-c", "secret": "abc", "passcode": 482913}'
    inside, said = masked(text, "a&b-c or 482913")
    assert all(value.startswith("[masked-") for value in json.loads(inside).values())
    assert said.count("[masked-") == 2


def test_a_secret_between_the_parts_of_one_message_is_masked():
    parts = [{"type": "text", "text": text} for text in ("try sword", "fish7")]
    assert "sword" not in str(masked("PASSWORD=swordfish7", parts, json.dumps(parts))[1:])


def test_a_text_is_secret_by_its_name_although_it_was_seen_without():
    assert masked("hunter2", {"password": "hunter2"})[0] == "[masked-assignment-1]"


def test_a_private_key_with_an_odd_body_is_masked():
    assert "short_body" not in masked(f"{BEGIN}\nshort_body\n{END}")[0]
