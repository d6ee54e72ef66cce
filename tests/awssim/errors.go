package awssim

import (
	"fmt"
	"net/http"
)

// apiError is a refusal as AWS would word it.
type apiError struct {
	code, message string
	status        int
	unsupported   bool // the simulator's own limit, which a test must not mistake for AWS's
}

func (e *apiError) Error() string { return e.message }

func refuse(code, format string, args ...any) error {
	return &apiError{code: code, message: fmt.Sprintf(format, args...), status: http.StatusBadRequest}
}

// invalid is Auto Scaling's answer to nearly every mistake.
func invalid(format string, args ...any) error { return refuse("ValidationError", format, args...) }

func unsupported(code, format string, args ...any) error {
	return &apiError{code: code, message: fmt.Sprintf(format, args...), status: http.StatusBadRequest, unsupported: true}
}

func notModelled(what string) error {
	return unsupported("UnsupportedOperation", "awssim does not model %s", what)
}
