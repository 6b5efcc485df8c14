package promapi

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/prometheus/common/config"
)

// NewHTTPClient returns a client with the settings in configFile, which may be
// empty. It follows no redirect, so credentials reach only the server they are for.
func NewHTTPClient(configFile string, options ...config.HTTPClientOption) (*http.Client, error) {
	settings, err := loadSettings(configFile)
	if err != nil {
		return nil, fmt.Errorf("HTTP client settings %s: %w", configFile, err)
	}
	settings.FollowRedirects = false
	client, err := config.NewClientFromConfig(*settings, "gputally", append(options, config.WithUserAgent("gputally"))...)
	if err != nil {
		return nil, fmt.Errorf("HTTP client settings %s: %w", configFile, err)
	}
	return client, nil
}

func loadSettings(file string) (*config.HTTPClientConfig, error) {
	if file == "" {
		settings := config.DefaultHTTPClientConfig
		return &settings, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	settings, err := config.LoadHTTPConfig(string(text))
	if err != nil {
		return nil, err
	}
	settings.SetDirectory(filepath.Dir(file))
	return settings, nil
}

// ParseURL reads an http or https address. Its error leaves the address out,
// since that may hold a password.
func ParseURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("must look like http://HOST:PORT or https://HOST/PATH")
	}
	return parsed, nil
}

// Redact returns an address without the parts that can hold a credential.
func Redact(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

// WithoutURL strips the address that net/http puts in its errors.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// StatusError describes an HTTP status other than 200, with its likely remedy.
func StatusError(status int) error {
	var remedy string
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		remedy = "; give credentials, or a tenant header, in an HTTP client settings file"
	case status == http.StatusNotFound:
		remedy = "; check the path of the address"
	case status >= 300 && status < 400:
		remedy = "; redirects are not followed"
	}
	return fmt.Errorf("answered %d %s%s", status, http.StatusText(status), remedy)
}
