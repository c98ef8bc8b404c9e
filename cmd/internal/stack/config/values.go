package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-viper/mapstructure/v2"
	"github.com/xhit/go-str2duration/v2"
)

// set stores value in the setting's field. A relative path is taken from base,
// or from the working directory if base is empty.
func (s setting) set(value any, base string) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: s.field.Addr().Interface(), TagName: "key", DecodeHook: convert, ErrorUnused: true,
	})
	if err != nil {
		return err
	}
	if err := decoder.Decode(value); err != nil {
		var named *mapstructure.DecodeError
		if errors.As(err, &named) && named.Name() == "" {
			return named.Unwrap()
		}
		return err
	}
	if s.field.Kind() != reflect.String || s.field.IsZero() {
		return nil
	}
	text := s.field.String()
	switch s.tag.Get("kind") {
	case "path":
		text, err = tidyPath(text, base)
	case "address":
		text, err = tidyAddress(text)
	}
	s.field.SetString(text)
	return err
}

// convert reads a single value through its text, so that it means the same
// from a flag, a variable and any format of file.
func convert(from, to reflect.Type, value any) (any, error) {
	if from.Kind() == reflect.Slice || from.Kind() == reflect.Map {
		if k := to.Kind(); k != reflect.Slice && k != reflect.Map && k != reflect.Struct {
			return nil, errors.New("it takes one value, not a list or a section")
		}
		return value, nil
	}
	text := fmt.Sprint(value)
	if number, ok := value.(float64); ok {
		if math.Abs(number) >= 1<<53 {
			return nil, errors.New("the number is too large to be read exactly; put it in quotes")
		}
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	text = strings.TrimSpace(text)

	switch {
	case to == reflect.TypeFor[time.Duration]():
		return ParseDuration(text)
	case to == reflect.TypeFor[TimeOfDay]():
		return parseTimeOfDay(text)
	case to == reflect.TypeFor[Size]():
		return parseSize(text)
	case to == reflect.TypeFor[slog.Level]():
		var level slog.Level
		if level.UnmarshalText([]byte(text)) != nil {
			return nil, fmt.Errorf("%q is not a level; write debug, info, warn or error", text)
		}
		return level, nil
	case to.Kind() == reflect.Bool:
		return parseBool(text)
	case to.Kind() == reflect.Int, to.Kind() == reflect.Int64:
		return parseNumber(text, "a whole number", strconv.Atoi)
	case to.Kind() == reflect.Float64:
		return parseNumber(text, "a number", func(s string) (float64, error) { return strconv.ParseFloat(s, 64) })
	case to.Kind() == reflect.Slice:
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }), nil
	}
	return text, nil
}

// ParseDuration reads a length of time such as 90s, 1h30m, 7d or 2w. A day is
// 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := str2duration.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a length of time; write a number and a unit, such as 30s, 10m, 24h or 7d", text)
	}
	return duration, nil
}

func parseSize(text string) (Size, error) {
	size, err := humanize.ParseBytes(text)
	// A comma is a decimal point to some and a separator of thousands to others.
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size; write one such as 500MB or 1.5GiB", text)
	}
	return Size(size), nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseNumber[T any](text, what string, parse func(string) (T, error)) (T, error) {
	number, err := parse(text)
	if err != nil {
		return number, fmt.Errorf("%q is not %s", text, what)
	}
	return number, nil
}

// tidyPath expands a leading ~, as no shell does in a file or after --flag=.
func tidyPath(path, base string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}

// tidyAddress takes a bare port to be on loopback.
func tidyAddress(text string) (string, error) {
	address := text
	if !strings.Contains(text, ":") {
		address = net.JoinHostPort("127.0.0.1", text)
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf("%q is not an address to listen on; write a host and port, such as 127.0.0.1:7480", text)
	}
	return address, nil
}
