package dcgm

import (
	"strconv"
	"strings"
)

// label is one of the labels that are read. Of several spellings with one
// meaning, the most telling comes first.
type label uint8

const (
	labelIndex label = iota
	labelUUID
	labelModel
	labelInstanceID
	labelProfile
	labelOtherEntity
	labelPodUID
	labelReplica
	labelCode

	labelExportedPod
	labelOldPod
	labelPod
	labelExportedNamespace
	labelOldNamespace
	labelNamespace

	labelHost
	labelOldHost
	labelNode
	labelNodeName
	labelKubernetesNode
	labelTarget

	labelCount
)

var labelNames = map[string]label{
	"gpu":                labelIndex,
	"UUID":               labelUUID,
	"uuid":               labelUUID,
	"modelName":          labelModel,
	"GPU_I_ID":           labelInstanceID,
	"GPU_I_PROFILE":      labelProfile,
	"nvlink":             labelOtherEntity,
	"nvswitch":           labelOtherEntity,
	"cpu":                labelOtherEntity,
	"pod_uid":            labelPodUID,
	"vgpu":               labelReplica,
	"xid":                labelCode,
	"exported_pod":       labelExportedPod,
	"pod_name":           labelOldPod,
	"pod":                labelPod,
	"exported_namespace": labelExportedNamespace,
	"pod_namespace":      labelOldNamespace,
	"namespace":          labelNamespace,
	"hostname":           labelHost,
	"Hostname":           labelOldHost,
	"node":               labelNode,
	"nodename":           labelNodeName,
	"kubernetes_node":    labelKubernetesNode,
	"instance":           labelTarget,
}

// longestValue is above the longest name that Kubernetes or DCGM gives.
const longestValue = 256

// labels holds the labels of a series that are read.
type labels [labelCount]string

// set keeps the first value of a label, because the exporter appends a pod's
// own labels to its fixed ones. On a page straight from an exporter the same
// goes for the holder under any spelling: no pod can label itself as another.
func (l *labels) set(name, value string, direct bool) {
	which, ok := labelNames[name]
	if !ok || len(value) > longestValue || strings.HasPrefix(value, "<<<") {
		return
	}
	switch {
	case direct && which >= labelExportedPod && which <= labelPod:
		which = labelPod
	case direct && which >= labelExportedNamespace && which <= labelNamespace:
		which = labelNamespace
	}
	if l[which] == "" {
		l[which] = value
	}
}

// parse reads the text between the braces of a line.
func (l *labels) parse(text string, direct bool) bool {
	for text = skipBlanks(text); text != ""; text = skipBlanks(text) {
		name, rest, _ := strings.Cut(text, "=")
		rest, quoted := strings.CutPrefix(skipBlanks(rest), `"`)
		if !quoted {
			return false
		}
		value, rest, closed := cutValue(rest)
		if !closed {
			return false
		}
		l.set(strings.Trim(name, " \t\""), value, direct)
		text = rest
	}
	return true
}

// cutValue reads a label value up to its closing quote and comma. The exporter
// escapes nothing, so a quote that no comma follows is part of the value.
func cutValue(text string) (value, rest string, ok bool) {
	for end := 0; ; end++ {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return "", "", false
		}
		end += next
		value, rest = text[:end], skipBlanks(text[end+1:])
		escaped := (len(value)-len(strings.TrimRight(value, `\`)))%2 == 1
		if !escaped && (rest == "" || rest[0] == ',') {
			return unescape(value), strings.TrimPrefix(rest, ","), true
		}
	}
}

var escapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")

func unescape(value string) string {
	if strings.IndexByte(value, '\\') < 0 {
		return value
	}
	return escapes.Replace(value)
}

func skipBlanks[Text string | []byte](text Text) Text {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// absent stands for a number that no label gives.
const absent = -1

// number reads a label that holds a small whole number.
func (l *labels) number(which label) int {
	if l[which] == "" {
		return absent
	}
	number, err := strconv.ParseUint(l[which], 10, 16)
	if err != nil {
		return absent
	}
	return int(number)
}
