package secret

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
	"github.com/brokerlab/brokerlab/scenarios"
)

func wantHidden(t *testing.T, m Mask, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if want == "" {
			want = text
		}
		if got := m.Hide(text); got != want {
			t.Errorf("%s\nbecame %s\n  want %s", text, got, want)
		}
	}
}

func TestWhatATextGivesAway(t *testing.T) {
	wantHidden(t, Mask{}, map[string]string{
		"dial postgres://app:p@s/s@db/x failed":            "dial postgres://app:MASKED@db/x failed",
		"dial postgres://app:p@ss@db/x failed":             "dial postgres://app:MASKED@db/x failed",
		"redis://:a@one,redis://:1@two":                    "redis://:MASKED@one,redis://:MASKED@two",
		"https://ghp_0123456789@example.com/a":             "https://MASKED@example.com/a",
		"GET /v1?access_token=abc&page=2":                  "GET /v1?access_token=MASKED&page=2",
		`{"clientSecret":"a \" b","n":1}`:                  `{"clientSecret":"MASKED","n":1}`,
		`body: "{\"api_key\": \"abc\"}"`:                   `body: "{\"api_key\": \"MASKED\"}"`,
		"{'password': 'a b'} Authorization: Bearer x.y":    "{'password': 'MASKED'} Authorization: Bearer MASKED",
		`msg="Server=db;Password=abc;" DB_PASS=x`:          `msg="Server=db;Password=MASKED;" DB_PASS=MASKED`,
		`{"url":"http://host:80/a","mail":"a@b"}`:          "",
		"http://host:8080/users/a@b amqp://u:{password}@h": "",
		"KeyError: 'n' routing_key=a key=5 use_token=true": "",
		`{"token": "job-{n}"} token == 3 PWD=/app`:         "",
	})
}

func TestAProgramsSecretsAreMaskedWhereverTheyTurnUp(t *testing.T) {
	m := OfProgram(
		[]string{"env", "DB_PASSWORD=a b/c+d", "sh", "-c", "./w --key abc --routing-key orders --pin=1", "--db=pg://u:x%2Fy9@h", "--env=PW=first-second"},
		[]string{"SECRET_KEY_BASE=second-third", "KEY_COUNT=100", "USE_AUTH=true", "PWD=/app/here", "PRIVATE_KEY=line-number-1\nline-number-2"})
	wantHidden(t, m, map[string]string{
		"a b/c+d, a+b%2Fc%2Bd":                    "MASKED, MASKED",
		"abc abcde x/y9":                          "MASKED abcde MASKED",
		"<first-second-third> line-number-2":      "<MASKED> MASKED",
		"done 1 of 100 orders: true in /app/here": "",
	})
	wantHidden(t, m.Certain(), map[string]string{"abc second-third": "abc MASKED"})
}

func TestAnOutlineNamesTheProgramAndNoValue(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"worker.py", "prod.yaml"} {
		testkit.Check(t, os.WriteFile(name, nil, 0o600))
	}
	for command, want := range map[string]string{
		"env A=1 URL={url} go -u worker.py -c prod.yaml": "env A=… URL={url} go -u worker.py -c …",
		"./w --db x --n=3 -pabc {queue} dGVzdA== go":     "./w --db … --n=… -p… {queue} … …",
		"w --config prod.yaml --password -abc":           "w --config … --password -a…",
	} {
		if got := strings.Join(Mask{}.Outline(strings.Fields(command)), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSettingsLoseOnlyTheirSecrets(t *testing.T) {
	settings := func(key, password any) map[string]any {
		return map[string]any{
			"jetstream": map[string]any{"key": key, "cipher": "aes"}, "default_users.app.password": password,
			"password_hashing_module": "rabbit_password_hashing_sha512", "max_payload": 1024,
		}
	}
	given := settings("it's", 123456)
	masked, m := Settings(given)
	if diff := cmp.Diff(settings(Masked, Masked), masked) + cmp.Diff(settings("it's", 123456), given); diff != "" {
		t.Error(diff)
	}
	wantHidden(t, m, map[string]string{"{key: 'it''s', cipher: aes} # 123456": "{key: 'MASKED', cipher: aes} # MASKED"})
}

func TestTheCatalogueIsQuotedWhole(t *testing.T) {
	for _, name := range testkit.Must(fs.Glob(scenarios.Files, "*/*.yaml"))(t) {
		wantHidden(t, Mask{}, map[string]string{string(testkit.Must(fs.ReadFile(scenarios.Files, name))(t)): ""})
	}
}
