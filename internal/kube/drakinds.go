package kube

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gputally/gputally/internal/fleet"
)

const draDriver = "gpu.nvidia.com"

// The kinds of Dynamic Resource Allocation, which are read through View.Nodes and View.Pods.
var (
	ResourceSlices         = draKind("ResourceSlice", "resourceslices", fromJSON(convertSlice))
	ResourceClaims         = draKind("ResourceClaim", "resourceclaims", fromJSON(convertClaim))
	ResourceClaimTemplates = draKind("ResourceClaimTemplate", "resourceclaimtemplates", fromJSON(convertTemplate))
	DeviceClasses          = draKind("DeviceClass", "deviceclasses", fromJSON(convertClass))
)

func draKind(kind, resource string, convert func([]byte) (any, error)) *Kind {
	return &Kind{
		Source: fleet.SourceDRA, Group: "resource.k8s.io", Kind: kind, Resource: resource,
		Versions: []string{"v1", "v1beta2", "v1beta1"}, Convert: convert,
	}
}

// deviceID names a device of NVIDIA's driver.
type deviceID struct{ pool, name string }

// slice is a ResourceSlice of NVIDIA's driver.
type slice struct {
	pool       string
	generation int64
	devices    []device
}

// device is a card or a MIG instance, which may overlap others.
type device struct {
	fleet.Device
	id           deviceID
	node         string
	vfio         bool
	memorySlices []string // under dynamic MIG, the parts of the card that it would take
}

type sliceObject struct {
	Spec struct {
		Driver   string `json:"driver"`
		NodeName string `json:"nodeName"`
		Pool     struct {
			Name       string `json:"name"`
			Generation int64  `json:"generation"`
		} `json:"pool"`
		Devices []struct {
			Name string `json:"name"`
			deviceFields
			Basic *deviceFields `json:"basic"` // v1beta1
		} `json:"devices"`
	} `json:"spec"`
}

type deviceFields struct {
	NodeName   string `json:"nodeName"`
	Attributes map[string]struct {
		String string `json:"string"`
	} `json:"attributes"`
	ConsumesCounters []struct {
		Counters map[string]struct{} `json:"counters"`
	} `json:"consumesCounters"`
	Taints []struct {
		Effect string `json:"effect"`
	} `json:"taints"`
}

func convertSlice(object *sliceObject) (any, error) {
	spec := &object.Spec
	if spec.Driver != draDriver {
		return nil, nil
	}
	s := &slice{pool: spec.Pool.Name, generation: spec.Pool.Generation}
	var flaw error
	for _, given := range spec.Devices {
		fields := cmp.Or(given.Basic, &given.deviceFields)
		d, err := fields.device()
		if err != nil {
			flaw = fmt.Errorf("device %s: %w", given.Name, err)
			continue
		}
		d.id, d.node = deviceID{s.pool, given.Name}, cmp.Or(spec.NodeName, fields.NodeName, s.pool)
		s.devices = append(s.devices, d)
	}
	return s, flaw
}

// attribute finds a name with or without the driver's prefix, which mean the same.
func (f *deviceFields) attribute(name string) string {
	return cmp.Or(f.Attributes[name].String, f.Attributes[draDriver+"/"+name].String)
}

func (f *deviceFields) device() (device, error) {
	d := device{Device: fleet.Device{CardUUID: f.attribute("uuid"), Model: fleet.ModelOf(f.attribute("productName"))}}
	switch kind := f.attribute("type"); kind {
	case "gpu":
	case "vfio":
		d.vfio = true
	case "mig":
		var ok bool
		if d.Profile, ok = fleet.ParseProfile(f.attribute("profile")); !ok {
			return d, fmt.Errorf("%q is not a MIG profile", f.attribute("profile"))
		}
		d.CardUUID = f.attribute("parentUUID")
	default:
		return d, fmt.Errorf("its type is %q, not gpu, mig or vfio", kind)
	}
	if d.CardUUID == "" {
		return d, errors.New("it does not give the UUID of its card")
	}
	for _, taint := range f.Taints {
		d.Tainted = d.Tainted || taint.Effect == "NoSchedule" || taint.Effect == "NoExecute"
	}
	for _, set := range f.ConsumesCounters {
		for counter := range set.Counters {
			if strings.Contains(strings.ToLower(counter), "slice") {
				d.memorySlices = append(d.memorySlices, counter)
			}
		}
	}
	slices.Sort(d.memorySlices)
	return d, nil
}

// claim is a ResourceClaim, or a template for one.
type claim struct {
	key
	wants       []want
	allocated   bool
	devices     []allocatedDevice // of NVIDIA's driver, without those for admin access
	reservedFor []string          // pods' names
}

// want is a request for devices of a class.
type want struct {
	class string
	count int64
}

type allocatedDevice struct {
	deviceID
	class string // as requested
}

type claimObject struct {
	Meta   `json:"metadata"`
	Spec   claimSpec `json:"spec"`
	Status struct {
		Allocation *struct {
			Devices struct {
				Results []struct {
					Request     string `json:"request"`
					Driver      string `json:"driver"`
					Pool        string `json:"pool"`
					Device      string `json:"device"`
					AdminAccess bool   `json:"adminAccess"`
				} `json:"results"`
			} `json:"devices"`
		} `json:"allocation"`
		ReservedFor []struct {
			Resource string `json:"resource"`
			Name     string `json:"name"`
		} `json:"reservedFor"`
	} `json:"status"`
}

type claimSpec struct {
	Devices struct {
		Requests []struct {
			Name           string          `json:"name"`
			deviceRequest                  // v1beta1
			Exactly        *deviceRequest  `json:"exactly"`
			FirstAvailable []deviceRequest `json:"firstAvailable"`
		} `json:"requests"`
	} `json:"devices"`
}

type deviceRequest struct {
	DeviceClassName string `json:"deviceClassName"`
	Count           int64  `json:"count"`
	AdminAccess     bool   `json:"adminAccess"`
}

// requests returns the requests by name; of alternatives, the preferred one.
func (s *claimSpec) requests() map[string]deviceRequest {
	requests := map[string]deviceRequest{}
	for _, given := range s.Devices.Requests {
		requests[given.Name] = *cmp.Or(given.Exactly, &given.deviceRequest)
		if len(given.FirstAvailable) > 0 {
			requests[given.Name] = given.FirstAvailable[0]
		}
	}
	return requests
}

// wants counts a request for all devices as one, the least that satisfies it.
func (s *claimSpec) wants() []want {
	var wants []want
	requests := s.requests()
	for _, given := range s.Devices.Requests {
		if r := requests[given.Name]; !r.AdminAccess {
			wants = append(wants, want{r.DeviceClassName, min(max(r.Count, 1), maxAmount)})
		}
	}
	return wants
}

func convertClaim(object *claimObject) (any, error) {
	c := &claim{key: key{object.Namespace, object.Name}, wants: object.Spec.wants()}
	for _, user := range object.Status.ReservedFor {
		if user.Resource == "pods" {
			c.reservedFor = append(c.reservedFor, user.Name)
		}
	}
	if allocation := object.Status.Allocation; allocation != nil {
		c.allocated = true
		requests := object.Spec.requests()
		for _, result := range allocation.Devices.Results {
			name, _, _ := strings.Cut(result.Request, "/")
			if r := requests[name]; result.Driver == draDriver && !result.AdminAccess && !r.AdminAccess {
				c.devices = append(c.devices, allocatedDevice{deviceID{result.Pool, result.Device}, r.DeviceClassName})
			}
		}
	}
	return c, nil
}

func convertTemplate(object *struct {
	Spec struct {
		Spec claimSpec `json:"spec"`
	} `json:"spec"`
}) (any, error) {
	return &claim{wants: object.Spec.Spec.wants()}, nil
}

// deviceClass is a class of NVIDIA's devices.
type deviceClass struct {
	resource string // fleet.ResourceDRAGPU or fleet.ResourceDRAMIG
	backs    string // the extended resource that it serves, if any
}

type classObject struct {
	Meta `json:"metadata"`
	Spec struct {
		Selectors []struct {
			CEL struct {
				Expression string `json:"expression"`
			} `json:"cel"`
		} `json:"selectors"`
		ExtendedResourceName string `json:"extendedResourceName"`
	} `json:"spec"`
}

// convertClass knows a class of an operator's own by the words in its selectors.
func convertClass(object *classObject) (any, error) {
	var selectors string
	for _, selector := range object.Spec.Selectors {
		selectors += strings.ReplaceAll(selector.CEL.Expression, `"`, "'")
	}
	class := &deviceClass{resource: stockClass(object.Name), backs: object.Spec.ExtendedResourceName}
	switch {
	case class.resource != "":
	case !strings.Contains(selectors, "'"+draDriver+"'"):
		return nil, nil
	case strings.Contains(selectors, "== 'mig'") || strings.Contains(selectors, ".profile"):
		class.resource = fleet.ResourceDRAMIG
	default:
		class.resource = fleet.ResourceDRAGPU
	}
	return class, nil
}

// stockClass returns the resource under which one of the driver's own classes is counted.
func stockClass(name string) string {
	switch name {
	case fleet.ResourceDRAGPU, "vfio." + draDriver:
		return fleet.ResourceDRAGPU
	case fleet.ResourceDRAMIG:
		return fleet.ResourceDRAMIG
	}
	return ""
}
