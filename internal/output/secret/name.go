package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// sureEndings end a name that means a secret wherever it stands, so in any text too.
	sureEndings = []string{
		"password", "passwd", "passphrase", "_pass", "_pwd", "secret", "token", "credential", "credentials", "authorization",
		"apikey", "api_key", "accesskey", "access_key", "secretkey", "secret_key", "privatekey", "private_key", "encryption_key", "signing_key",
	}
	// likelyWords mean one in the name of an argument, a variable or a setting, but not in every line of a log.
	likelyWords = []string{"key", "keys", "pass", "pw", "pin", "auth", "cookie", "creds", "jwt", "nkey", "seed", "salt", "ek", "secrets"}
	// plainKeys are the words before "key" that make it no secret.
	plainKeys = []string{"routing", "binding", "partition", "shard", "message", "idempotency", "public", "primary", "cache"}

	wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	underscores = strings.NewReplacer("-", "_", ".", "_")
)

func surelySecret(name string) bool {
	name = underscores.Replace(strings.ToLower(strings.TrimRight(name, "0123456789_")))
	return slices.ContainsFunc(sureEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// suggests reports whether a name has a word for a secret at its end, as DB_PASSWORD has, and whether anywhere,
// as SECRET_KEY_BASE and password_hashing_module have.
func suggests(name string) (atEnd, anywhere bool) {
	words := wordPattern.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
		plain := i > 0 && slices.Contains(plainKeys, words[i-1])
		atEnd = surelySecret(words[i]) || slices.Contains(likelyWords, words[i]) && !plain
		anywhere = anywhere || atEnd
	}
	atEnd = atEnd || surelySecret(name)
	return atEnd, anywhere || atEnd
}
