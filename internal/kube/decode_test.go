package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAbsurdQuantitiesAreRefused(t *testing.T) {
	for quantity, refused := range map[string]bool{
		`"1e2000000000"`:                      true,
		`" 1.5E-2000000000 "`:                 true,
		`1e2000000000`:                        true,
		`"` + strings.Repeat("9", 99) + `Gi"`: true,
		`"1e30"`:                              false,
		`"2Ei"`:                               false,
		`1500`:                                false,
	} {
		var node corev1.Node
		err := Decode([]byte(`{"metadata": {"labels": {"commit": "12e45678", "a": "\"1e9999"}}, "status": {"capacity": {"cpu": `+quantity+`}}}`), &node)
		equal(t, "refused "+quantity, err != nil, refused)
		if !refused {
			equal(t, "labels", node.Labels, map[string]string{"commit": "12e45678", "a": `"1e9999`})
		}
	}
}
