//go:build e2e && linux

package deploytest

import (
	"fmt"
	"strconv"
	"strings"
)

// An object is JSON for the API.
type object = map[string]any

// A pod has the fields that the stand-in for a kubelet reads.
type pod struct {
	Metadata struct {
		Name                       string
		Labels, Annotations        map[string]string
		DeletionGracePeriodSeconds *int
	}
	Spec struct {
		InitContainers, Containers []container
		Volumes                    []volume
	}
	Status struct{ Phase string }
}

type container struct {
	Name, Image   string
	Command, Args []string
	EnvFrom       []struct{ ConfigMapRef, SecretRef *struct{ Name string } }
	Env           []variable
	VolumeMounts  []struct{ Name, MountPath string }
	Resources     map[string]map[string]quantity
}

type variable struct {
	Name, Value string
	ValueFrom   *struct {
		FieldRef         *struct{ FieldPath string }
		ResourceFieldRef *struct {
			Resource string
			Divisor  quantity
		}
	}
}

type volume struct {
	Name                  string
	EmptyDir              *struct{}
	PersistentVolumeClaim *struct{ ClaimName string }
}

func (p *pod) job() string { return p.Metadata.Labels["batch.kubernetes.io/job-name"] }

func (p *pod) index() int {
	index, _ := strconv.Atoi(p.Metadata.Annotations["batch.kubernetes.io/job-completion-index"])
	return index
}

func (p *pod) hasEnded() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// field takes a path such as metadata.labels['name'].
func (p *pod) field(path string) (string, error) {
	kind, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	switch kind {
	case "metadata.labels":
		return p.Metadata.Labels[key], nil
	case "metadata.annotations":
		return p.Metadata.Annotations[key], nil
	}
	return "", fmt.Errorf("the stand-in does not know the field %s", path)
}

// resource takes a name such as limits.memory.
func (c *container) resource(name string) quantity {
	kind, resource, _ := strings.Cut(name, ".")
	return c.Resources[kind][resource]
}

// A quantity is of bytes or cores.
type quantity float64

func (q *quantity) UnmarshalText(text []byte) error {
	digits := strings.TrimRight(string(text), "mKMGi")
	units := map[string]float64{"m": 0.001, "": 1, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30}
	unit, isKnown := units[string(text[len(digits):])]
	if !isKnown {
		return fmt.Errorf("the stand-in does not know the unit of %s", text)
	}
	number, err := strconv.ParseFloat(digits, 64)
	*q = quantity(number * unit)
	return err
}
