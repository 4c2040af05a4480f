// Package testcert makes the certificates for tests of servers that speak TLS.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// Set is a fresh authority, and a certificate from it that suits a client, or a server on 127.0.0.1.
type Set struct {
	CA, Cert, Key string      // as PEM
	Config        *tls.Config // shows the certificate, and trusts the authority
}

// New makes a Set that is valid for a day.
func New(t testing.TB) Set {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	encode := func(kind string, der []byte, err error) string {
		check(err)
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	from, to := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, NotBefore: from, NotAfter: to,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "loopback"}, NotBefore: from, NotAfter: to,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, KeyUsage: x509.KeyUsageDigitalSignature,
	}

	var s Set
	der, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	s.CA = encode("CERTIFICATE", der, err)
	der, err = x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	s.Cert = encode("CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	s.Key = encode("PRIVATE KEY", der, err)

	pair, err := tls.X509KeyPair([]byte(s.Cert), []byte(s.Key))
	check(err)
	s.Config = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	s.Config.RootCAs.AppendCertsFromPEM([]byte(s.CA))
	return s
}
