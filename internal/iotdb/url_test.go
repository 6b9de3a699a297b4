package iotdb

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var goodURLs = map[string]string{
	"db:6668":                             "iotdb://root@db:6668",
	"ann@db:1,[::1]:2/plant":              "iotdb://ann@db:1,[::1]:2/plant",
	"iotdb://db":                          "iotdb://root@db:6667",
	"IOTDBS://ann@db:1/":                  "iotdbs://ann@db:1",
	"iotdb://a,b:07,10.0.0.1/Plant-1":     "iotdb://root@a:6667,b:7,10.0.0.1:6667/plant-1",
	"iotdb://[::1],[fe80::1%eth0]:9":      "iotdb://root@[::1]:6667,[fe80::1%eth0]:9",
	"iotdb://a%40b%3Ac@db/%E6%B8%A9":      "iotdb://a%40b%3Ac@db:6667/%E6%B8%A9",
	"iotdb://node_1.example.org:65535/db": "iotdb://root@node_1.example.org:65535/db",
}

var badURLs = []string{
	"", "secret", "root:secret", "root:secret@db:1", "root:secret://x@db:1", "iotdb:/secret", "http://root:secret@db", "iotdb://", "iotdb://a,,b", "iotdb://@db", "iotdb://::1", "iotdb://[secret]", "iotdb://[10.0.0.1]",
	"iotdb://db:0", "iotdb://db:65536", "iotdb://db:", "iotdb://db/root.secret", "iotdb://db/a/secret", "iotdb://db?password=secret",
	"iotdb://root:secret@db", "iotdb://root:secret", "iotdb://root:se/secret@db", "iotdb://root:secret@secret@db", "iotdb://root:1#secret@db",
}

func TestParseURL(t *testing.T) {
	for text, want := range goodURLs {
		u, err := ParseURL(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, u.String())
	}
	u, _ := ParseURL("iotdbs://a%40b@x,y:1/DB")
	assert.Equal(t, URL{TLS: true, User: "a@b", Hosts: []string{"x:6667", "y:1"}, Database: "db"}, u)
}

func TestParseURLRefusesWithoutEchoing(t *testing.T) {
	for _, text := range badURLs {
		_, err := ParseURL(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func FuzzParseURL(f *testing.F) {
	for text := range goodURLs {
		f.Add(text)
	}
	for _, text := range badURLs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := ParseURL(text); err == nil {
			again, err := ParseURL(u.String())
			require.NoError(t, err)
			require.Equal(t, u, again)
		}
	})
}
