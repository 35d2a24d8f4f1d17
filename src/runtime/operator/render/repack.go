package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// repacker turns other formats into tar.gz, so that the operator checks paths, links and limits in one place.
type repacker struct {
	MaxBytes int64 `json:"maxBytes"`
	// Commit is the commit to take from a Git pack.
	Commit string `json:"commit"`

	size       int64
	packed     bytes.Buffer
	compressor *gzip.Writer
	archive    *tar.Writer
}

func newRepacker(j *job) (*repacker, error) {
	r := &repacker{}
	r.compressor, _ = gzip.NewWriterLevel(&r.packed, gzip.BestSpeed)
	r.archive = tar.NewWriter(r.compressor)
	return r, json.Unmarshal(j.Input, r)
}

func (r *repacker) add(name string, size int64, isLink bool, open func() (io.ReadCloser, error)) error {
	const headerBytes = 512
	if r.size += size + headerBytes; size < 0 || size > r.MaxBytes || r.size > r.MaxBytes {
		return limitError(fmt.Sprintf("it unpacks to more than %d bytes: pack less, or raise the operator's --max-source-bytes", r.MaxBytes))
	}
	reader, err := open()
	if err != nil {
		return err
	}
	defer reader.Close()
	content, err := io.ReadAll(io.LimitReader(reader, size+1))
	if err != nil {
		return err
	}
	if isLink {
		return r.archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: string(content)})
	}
	if err := r.archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg, Size: size}); err != nil {
		return err
	}
	_, err = r.archive.Write(content)
	return err
}

func (r *repacker) finish() ([]byte, error) {
	if err := r.archive.Close(); err != nil {
		return nil, err
	}
	err := r.compressor.Close()
	return r.packed.Bytes(), err
}

// repackGit finds objects by the hashes of their content, so the files are those of the commit whatever the server sent.
func repackGit(j *job, pack []byte) (any, error) {
	r, err := newRepacker(j)
	if err != nil {
		return nil, err
	}
	storage := memory.NewStorage()
	if err := packfile.UpdateObjectStorage(storage, bytes.NewReader(pack)); err != nil {
		return nil, fmt.Errorf("the server sent no valid pack: %w", err)
	}
	commit, err := gitobject.GetCommit(storage, plumbing.NewHash(r.Commit))
	if err != nil {
		return nil, fmt.Errorf("the server did not send the commit %s", r.Commit)
	}
	files, err := commit.Files()
	if err != nil {
		return nil, err
	}
	err = files.ForEach(func(file *gitobject.File) error {
		return r.add(file.Name, file.Size, file.Mode == filemode.Symlink, file.Reader)
	})
	if err != nil {
		return nil, err
	}
	return r.finish()
}

func repackZip(j *job, data []byte) (any, error) {
	r, err := newRepacker(j)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	for _, file := range archive.File {
		if file.Mode().IsDir() {
			continue
		}
		if err := r.add(file.Name, int64(file.UncompressedSize64), file.Mode()&fs.ModeSymlink != 0, file.Open); err != nil {
			return nil, err
		}
	}
	return r.finish()
}
