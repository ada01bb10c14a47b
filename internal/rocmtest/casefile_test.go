//go:build rocm

package rocmtest

import (
	"bytes"
	"os"
	"slices"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/internal/testenv"
)

// caseFile is the data of rocblas-test or rocsparse-test: a header, then a C struct for each case. They take
// minutes to read their own, so they are given one with just the sample.
type caseFile struct {
	header, records []byte
	recordSize      int
}

// openCaseFile maps a file under the tree's /usr/share. The header holds one record, and ends with trailer.
func openCaseFile(s *sample, path string, headerSize, recordSize int, trailer string) caseFile {
	file, err := os.Open(s.tool("sid/usr/share", path))
	require.NoError(s, err)
	defer file.Close()
	info, err := file.Stat()
	require.NoError(s, err)
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	require.NoError(s, err)
	s.Cleanup(func() { require.NoError(s, unix.Munmap(data)) })
	require.True(s, bytes.HasSuffix(data[:headerSize], []byte(trailer+"\x00")), "%s has records of another layout", path)
	return caseFile{data[:headerSize], data[headerSize:], recordSize}
}

func recordsOf[Record ~[]byte](file caseFile, keep func(Record) bool) (records []Record) {
	for record := range slices.Chunk(file.records, file.recordSize) {
		if keep(record) {
			records = append(records, record)
		}
	}
	return records
}

// writeSample returns the path of a file with only those records.
func writeSample[Record ~[]byte](s *sample, file caseFile, records []Record) string {
	return testenv.WriteFile(s, s.TempDir(), "sample", slices.Concat(file.header, []byte(slices.Concat(records...))))
}

func textAt(record []byte, offset, size int) string {
	text, _, _ := bytes.Cut(record[offset:offset+size], []byte{0})
	return string(text)
}
