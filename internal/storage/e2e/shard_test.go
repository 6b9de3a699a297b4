//go:build s3 && unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/storage/s3test"
	tt "tsload/internal/tsfile/tsfiletest"
)

// One shard reads a local copy, so the shares must not depend on where the files are.
func TestShardsWriteToOnePrefixThoughOneIsKilled(t *testing.T) {
	for _, command := range []string{"split --interval 1d", "split --merge --interval 1d"} {
		t.Run(command, func(t *testing.T) {
			s := newSite(t)
			local := tt.Testdata("corpus/server/2.0-table")
			stored, out := s.put("backup", local), s.url("out")
			args := func(source string, index int) []string {
				return append(strings.Fields(command), source, "--out", out, "--shard", fmt.Sprint(index, "/3"))
			}
			s.run(append(strings.Fields(command), local, "--out", "local")...)

			met := s.always(s3test.Put, "1-of-3/manifest.json", s3test.Stall)
			first, killed, last := s.onAnotherMachine().start(args(stored, 0)...), s.start(args(stored, 1)...), s.onAnotherMachine().start(args(local, 2)...)
			s.await(met)
			killed.signal(syscall.SIGKILL).exits(-1)
			first.exits(0)
			last.exits(0)
			s.proxy.Heal()
			require.Contains(t, s.fails(1, "shards", "verify", out), "shard 1 is running or was interrupted")
			s.run("verify", out, "--shard", "2/3", "--source", stored)
			s.fails(2, "exists", append(strings.Fields(command), stored, "--out", out, "--force")...)

			s.run(args(stored, 1)...)
			s.run("verify", out, "--source", stored)
			require.Equal(t, outputs(s.files("local")), outputs(s.objects("out")))
		})
	}
}
