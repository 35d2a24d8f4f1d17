// Answers questions with aws-iam-authenticator's own code: one JSON line in, one JSON line out.
package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"

	"github.com/sirupsen/logrus"
	"sigs.k8s.io/aws-iam-authenticator/pkg/mapper/configmap"
	"sigs.k8s.io/aws-iam-authenticator/pkg/token"
)

// A question has either the data of an aws-auth ConfigMap, or a token.
type question struct {
	Data    map[string]string
	Token   string
	Cluster string
	Region  string
}

type mapping struct {
	ARN      string   `json:"arn"`
	Username string   `json:"username"`
	Groups   []string `json:"groups"`
}

type answer struct {
	Roles       []mapping `json:"roles,omitempty"`
	Users       []mapping `json:"users,omitempty"`
	Accounts    []string  `json:"accounts,omitempty"`
	AccessKeyID string    `json:"accessKeyId,omitempty"`
	Error       string    `json:"error,omitempty"`
}

// toModel sends the verifier's call to STS to the bed's model, and so to loopback alone.
type toModel struct {
	address   *url.URL
	transport http.Transport
}

func (t *toModel) RoundTrip(request *http.Request) (*http.Response, error) {
	redirected := request.Clone(request.Context())
	redirected.Header.Set("presigned-url", request.URL.String())
	redirected.URL = t.address
	return t.transport.RoundTrip(redirected)
}

func parse(data map[string]string) (result answer, err error) {
	users, roles, accounts, err := configmap.ParseMap(data)
	for _, role := range roles {
		result.Roles = append(result.Roles, mapping{role.RoleARN, role.Username, role.Groups})
	}
	for _, user := range users {
		result.Users = append(result.Users, mapping{user.UserARN, user.Username, user.Groups})
	}
	result.Accounts = accounts
	return result, err
}

func verify(asked question) (answer, error) {
	identity, err := token.NewVerifier(asked.Cluster, "aws", asked.Region).Verify(asked.Token)
	if err != nil {
		return answer{}, err
	}
	return answer{AccessKeyID: identity.AccessKeyID}, nil
}

func reply(asked question) answer {
	result, err := parse(asked.Data)
	if asked.Token != "" {
		result, err = verify(asked)
	}
	if err != nil {
		result.Error = err.Error()
	}
	return result
}

func main() {
	address, err := url.Parse(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	http.DefaultTransport = &toModel{address: address}
	logrus.SetOutput(io.Discard)

	questions, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for questions.More() {
		var asked question
		if err := questions.Decode(&asked); err != nil {
			log.Fatal(err)
		}
		if err := answers.Encode(reply(asked)); err != nil {
			log.Fatal(err)
		}
	}
}
