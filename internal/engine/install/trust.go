package install

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"strconv"

	"software.sslmate.com/src/go-pkcs12"
)

// trustStore returns the authorities that this machine trusts, in Java's form, or nothing if it finds none. A Java from
// conda-forge knows only the public ones, and so could not fetch through a company's proxy as conda itself just has.
func trustStore() []byte {
	for _, path := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"} {
		bundle, _ := os.ReadFile(path) // one that cannot be read has none
		var entries []pkcs12.TrustStoreEntry
		for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
			if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
				entries = append(entries, pkcs12.TrustStoreEntry{Cert: cert, FriendlyName: strconv.Itoa(len(entries))})
			}
		}
		if store, err := pkcs12.Passwordless.EncodeTrustStoreEntries(entries, ""); err == nil && len(entries) > 0 {
			return store
		}
	}
	return nil
}
