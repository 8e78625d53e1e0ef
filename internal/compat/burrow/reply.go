package burrow

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
)

// Object is a JSON object whose fields keep their order, as Burrow's do.
type Object []Field

// Field is a name, and anything that encodes as JSON.
type Field struct {
	Name  string
	Value any
}

// MarshalJSON encodes the fields in order.
func (o Object) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	encoder := json.NewEncoder(out)
	encode := func(v any) error {
		err := encoder.Encode(v)
		if err == nil {
			out.Truncate(out.Len() - len("\n"))
		}
		return err
	}
	for i, f := range o {
		if i > 0 {
			out.WriteByte(',')
		}
		_ = encode(f.Name) // a string always encodes
		out.WriteByte(':')
		if err := encode(f.Value); err != nil {
			return nil, err
		}
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}

// reply is what a route answers, before it is put in Burrow's envelope.
type reply struct {
	code         int
	failed       bool
	message      string
	payload      Object
	requestFirst bool // the payload follows the field "request"
	plain        bool // the message is the whole body
}

func answer(message, name string, value any) reply {
	return reply{code: http.StatusOK, message: message, payload: Object{{name, value}}}
}

func failure(code int, message string) reply {
	return reply{code: code, failed: true, message: message}
}

func notFound(what string) reply { return failure(http.StatusNotFound, what+" not found") }

// unreadable is the error for data that could not be read. Burrow would answer
// with old numbers instead, or with none.
func unreadable(what string, err error) reply {
	return failure(http.StatusServiceUnavailable, "could not read "+what+": "+err.Error())
}

func (a *API) write(w http.ResponseWriter, r *http.Request, out reply) {
	if origin := a.options.Settings().AllowOrigin; origin != "" {
		w.Header().Set("Access-Control-Allow-Origin", origin)
	}
	if out.plain {
		_, _ = io.WriteString(w, out.message)
		return
	}
	envelope := Object{{"error", out.failed}, {"message", out.message}}
	request := Field{"request", Object{{"url", r.URL.Path}, {"host", a.hostname}}}
	if out.requestFirst {
		envelope = append(append(envelope, request), out.payload...)
	} else {
		envelope = append(append(envelope, out.payload...), request)
	}
	body, err := envelope.MarshalJSON()
	if err != nil {
		refuse(w, http.StatusInternalServerError, "could not encode JSON")
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(out.code)
	_, _ = w.Write(body)
}

// refuse answers in the shape that Burrow has for requests without a route.
func refuse(w http.ResponseWriter, code int, message string) {
	http.Error(w, `{"error":true,"message":"`+message+`","result":{}}`, code)
}
