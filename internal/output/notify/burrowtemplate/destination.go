package burrowtemplate

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

var (
	origin     = regexp.MustCompile(`^[^/]*//[^/?#]*`)
	dotSegment = regexp.MustCompile(`(^|/)\.\.?(/|$)`)
)

// ErrURLFailed replaces the error of a URL's template, which could quote a secret URL.
var ErrURLFailed = errors.New("the URL's template fails on this group")

// URL returns the output as an HTTP URL. Its errors quote no part of the URL.
func (t *Template) URL(data Data) (string, error) {
	text, textErr := t.Execute(data, URL)
	outline, outlineErr := t.outline(data)
	u, err := url.Parse(text)
	switch {
	case textErr != nil || outlineErr != nil:
		return "", ErrURLFailed
	case strings.Contains(origin.FindString(outline), placeholder):
		return "", errors.New("a group, topic or client id may not be part of the URL's host")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return "", errors.New("give a URL that starts with https:// or http://")
	case dotSegment.MatchString(u.Path) && strings.Contains(outline, placeholder):
		// Servers resolve these however they are escaped.
		return "", errors.New("an id would put . or .. into the URL's path")
	}
	return text, nil
}

// Mail is the parts of a mail that a template gives.
type Mail struct{ Subject, ContentType, Body string }

// The lines of a mail template that Burrow treats as headers.
var (
	subjectLine = regexp.MustCompile(`^\s*(?i:Subject):[ \t]*(.*)\n?`)
	typeLine    = regexp.MustCompile(`(?mi)^Content-Type:[ \t]*([\w.+-]+/[\w.+-]+)`)
	versionLine = regexp.MustCompile(`(?i)^MIME-version:`)
)

// ErrNoSubject is the error for a mail template without a subject.
var ErrNoSubject = errors.New(`the template must begin with "Subject: "`)

// Mail returns the output as a mail. It looks for headers in the outline, so
// that an id cannot pose as one.
func (t *Template) Mail(data Data) (Mail, error) {
	outline, err := t.outline(data)
	if err != nil {
		return Mail{}, err
	}
	mail := Mail{ContentType: "text/plain"}
	if match := typeLine.FindStringSubmatch(outline); match != nil {
		mail.ContentType = match[1]
	}
	forSubject, subjectErr := t.Execute(data, Subject)
	forBody, bodyErr := t.Execute(data, SyntaxOf(mail.ContentType, Text))
	if err := errors.Join(subjectErr, bodyErr); err != nil {
		return Mail{}, err
	}
	subject := subjectLine.FindStringSubmatch(forSubject)
	if subject == nil || !subjectLine.MatchString(outline) {
		return Mail{}, ErrNoSubject
	}

	var body strings.Builder
	outlines := strings.SplitAfter(subjectLine.ReplaceAllString(outline, ""), "\n")
	for i, line := range strings.SplitAfterN(subjectLine.ReplaceAllString(forBody, ""), "\n", len(outlines)) {
		if !typeLine.MatchString(outlines[i]) && !versionLine.MatchString(outlines[i]) {
			body.WriteString(line)
		}
	}
	mail.Subject, mail.Body = subject[1], strings.TrimLeft(body.String(), "\n")
	return mail, nil
}
