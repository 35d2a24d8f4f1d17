package main

// SOPS's own module links in the clients of every cloud, so its format is read here. The suite holds this to the real program.

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"
	"strings"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"
)

type kmsKey struct {
	ARN     string            `json:"arn"`
	Role    string            `json:"role,omitempty"`
	Context map[string]string `json:"context,omitempty"`
	Enc     string            `json:"enc"`
}

type keyGroup struct {
	KMS []kmsKey
	Age []struct{ Recipient, Enc string }
}

type sopsMetadata struct {
	keyGroup         `yaml:",inline"`
	KeyGroups        []keyGroup `yaml:"key_groups"`
	LastModified     string
	MAC              string
	MACOnlyEncrypted bool `yaml:"mac_only_encrypted"`
}

// decrypted is the result of the task.
type decrypted struct {
	Content []byte `json:"content"`
	// Secrets lists each value that was encrypted, for the operator to mask.
	Secrets []string `json:"secrets"`
}

// decrypter opens the values of one file in order, and sums them for its MAC.
type decrypter struct {
	job      *job
	ageKeys  []string
	metadata sopsMetadata
	cipher   cipher.Block
	sum      hash.Hash
	secrets  []string
}

var (
	encryptedValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:(.*),iv:(.+),tag:(.+),type:(.+)\]$`)
	// SOPS begins the sum with this when only encrypted values count.
	onlyEncryptedMark, _ = hex.DecodeString("8a3fd2ad54ce66527b1034f3d147be0b0b975b3bf44f72c6fdadec8176f27d69")

	errBadMAC = errors.New("its MAC does not match, so it was changed after it was encrypted: encrypt it again with sops")
)

func decrypt(j *job, data []byte) (any, error) {
	var input struct {
		Name    string   `json:"name"`
		AgeKeys []string `json:"ageKeys"`
	}
	if err := json.Unmarshal(j.Input, &input); err != nil {
		return nil, err
	}
	d := &decrypter{job: j, ageKeys: input.AgeKeys, sum: sha512.New(), secrets: []string{}}
	content, err := d.file(input.Name, asText(data))
	if err != nil {
		return nil, err
	}
	return decrypted{content, d.secrets}, d.checkMAC()
}

// begin finds the file's data key, once its metadata are known.
func (d *decrypter) begin() error {
	group := d.metadata.keyGroup
	if len(d.metadata.KeyGroups) > 1 {
		return errors.New("its key is split among key groups, which is not supported: encrypt it for one group")
	}
	if len(d.metadata.KeyGroups) == 1 {
		group = d.metadata.KeyGroups[0]
	}
	key, err := d.dataKey(group)
	if err != nil {
		return err
	}
	if d.metadata.MACOnlyEncrypted {
		d.sum.Write(onlyEncryptedMark)
	}
	d.cipher, err = aes.NewCipher(key)
	return err
}

func (d *decrypter) dataKey(group keyGroup) ([]byte, error) {
	var identities []age.Identity
	for _, keys := range d.ageKeys {
		parsed, err := age.ParseIdentities(strings.NewReader(string(asText([]byte(keys)))))
		if err != nil {
			return nil, errors.New("a key of the Secret that ends in .agekey holds no age identity: give it what age-keygen writes")
		}
		identities = append(identities, parsed...)
	}
	var wanted []string
	for _, entry := range group.Age {
		wanted = append(wanted, entry.Recipient)
		if reader, err := age.Decrypt(armor.NewReader(strings.NewReader(entry.Enc)), identities...); err == nil {
			return io.ReadAll(reader)
		}
	}
	for _, entry := range group.KMS {
		answer, err := d.job.parent.call(message{Type: "kms", Value: entry})
		if err != nil {
			return nil, err
		}
		var reply struct {
			Key     []byte `json:"key"`
			Problem string `json:"problem"`
		}
		if json.Unmarshal(answer, &reply) == nil && reply.Key != nil {
			return reply.Key, nil
		}
		wanted = append(wanted, fmt.Sprintf("%s (%s)", entry.ARN, reply.Problem))
	}
	if len(wanted) == 0 {
		return nil, errors.New("it is encrypted for no age or AWS KMS key, and no other kind is supported")
	}
	return nil, fmt.Errorf("none of the Component's keys opens it; it is encrypted for %s", strings.Join(wanted, ", "))
}

// open returns a value and its type. Its place in the file is authenticated with it.
func (d *decrypter) open(value, place string) (plain, kind string, ok bool) {
	parts := encryptedValue.FindStringSubmatch(value)
	if parts == nil {
		return "", "", false
	}
	// What does not decode does not authenticate.
	data, _ := base64.StdEncoding.DecodeString(parts[1])
	nonce, _ := base64.StdEncoding.DecodeString(parts[2])
	tag, _ := base64.StdEncoding.DecodeString(parts[3])
	gcm, err := cipher.NewGCMWithNonceSize(d.cipher, len(nonce))
	if err != nil {
		return "", "", false
	}
	opened, err := gcm.Open(nil, nonce, append(data, tag...), []byte(place))
	return string(opened), parts[4], err == nil
}

// leaf decrypts one value, if it is encrypted, and adds it to the sum. The type of any other is "".
func (d *decrypter) leaf(value string, path []string) (plain, kind string, err error) {
	if !encryptedValue.MatchString(value) {
		if !d.metadata.MACOnlyEncrypted {
			d.sum.Write([]byte(value))
		}
		return value, "", nil
	}
	plain, kind, ok := d.open(value, strings.Join(path, ":")+":")
	if !ok {
		return "", "", fmt.Errorf("the value at %s was changed or moved after it was encrypted: encrypt it again with sops", strings.Join(path, "."))
	}
	if kind != "comment" {
		d.sum.Write([]byte(plain))
		d.secrets = append(d.secrets, plain)
	}
	return plain, kind, nil
}

func (d *decrypter) checkMAC() error {
	modified, err := time.Parse(time.RFC3339, d.metadata.LastModified)
	if err != nil {
		return errBadMAC
	}
	stored, _, ok := d.open(d.metadata.MAC, modified.Format(time.RFC3339))
	if !ok || stored != fmt.Sprintf("%X", d.sum.Sum(nil)) {
		return errBadMAC
	}
	return nil
}
