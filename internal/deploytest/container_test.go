//go:build e2e && linux

package deploytest

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// imageName is the only one that the stand-in can pull.
const imageName = "tsload:test"

// command returns the process that stands in for a container. It has the container's environment and no other.
func (k *kubelet) command(p *pod, c *container) (*exec.Cmd, error) {
	if c.Image != imageName {
		return nil, fmt.Errorf("there is no image %q", c.Image)
	}
	env, err := k.environment(p, c)
	if err != nil {
		return nil, err
	}
	folders, err := k.mount(p, c)
	if err != nil {
		return nil, err
	}
	words := c.Command
	if len(words) == 0 {
		words = tsloadImage.entrypoint
	}
	if words[0] != tsloadImage.entrypoint[0] {
		return nil, fmt.Errorf("the image has no program %q", words[0])
	}
	cmd := tsloadImage.program().Command()
	for _, word := range slices.Concat(words[1:], c.Args) {
		cmd.Args = append(cmd.Args, folders.translate(expand(word, env)))
	}
	for _, entry := range slices.Concat(tsloadImage.env, env) {
		cmd.Env = append(cmd.Env, folders.translate(entry))
	}
	cmd.Dir = k.rootFolder
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd, nil
}

func (k *kubelet) environment(p *pod, c *container) (env []string, err error) {
	for _, source := range c.EnvFrom {
		var configMap struct{ Data map[string]string }
		var secret struct{ Data map[string][]byte }
		if source.ConfigMapRef != nil {
			err = k.call(http.MethodGet, "configmaps/"+source.ConfigMapRef.Name, nil, &configMap)
		} else {
			err = k.call(http.MethodGet, "secrets/"+source.SecretRef.Name, nil, &secret)
		}
		if err != nil {
			return nil, err
		}
		for name, value := range configMap.Data {
			env = append(env, name+"="+value)
		}
		for name, value := range secret.Data {
			env = append(env, name+"="+string(value))
		}
	}
	for _, v := range c.Env {
		value, err := v.resolve(p, c, env)
		if err != nil {
			return nil, err
		}
		env = append(env, v.Name+"="+value)
	}
	return env, nil
}

func (v variable) resolve(p *pod, c *container, earlier []string) (string, error) {
	switch {
	case v.ValueFrom == nil:
		return expand(v.Value, earlier), nil
	case v.ValueFrom.FieldRef != nil:
		return p.field(v.ValueFrom.FieldRef.FieldPath)
	case v.ValueFrom.ResourceFieldRef != nil:
		reference := v.ValueFrom.ResourceFieldRef
		amount := c.resource(reference.Resource) / cmp.Or(reference.Divisor, 1)
		return fmt.Sprintf("%.0f", math.Ceil(float64(amount))), nil
	}
	return "", fmt.Errorf("the stand-in does not know where %s comes from", v.Name)
}

var variableReference = regexp.MustCompile(`\$\(\w+\)`)

// expand replaces each $(NAME). As in Kubernetes, one that is not defined stays as it is.
func expand(text string, env []string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference, "$()")
		isDefined := slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if !isDefined {
			return reference
		}
		return lookUp(env, name)
	})
}

// mounts has the folder of this machine for each mount path.
type mounts map[string]string

// mount gives a pod its own folder for an emptyDir, and all pods the same one for a claim.
func (k *kubelet) mount(p *pod, c *container) (mounts, error) {
	folders := mounts{}
	for _, mount := range c.VolumeMounts {
		v := p.Spec.Volumes[slices.IndexFunc(p.Spec.Volumes, func(v volume) bool { return v.Name == mount.Name })]
		switch {
		case v.EmptyDir != nil:
			folders[mount.MountPath] = filepath.Join(k.dir, p.Metadata.Name, v.Name)
		case v.PersistentVolumeClaim != nil:
			claim := v.PersistentVolumeClaim.ClaimName
			if err := k.call(http.MethodGet, "persistentvolumeclaims/"+claim, nil, nil); err != nil {
				return nil, err
			}
			folders[mount.MountPath] = k.claimFolder(claim)
		default:
			return nil, fmt.Errorf("the stand-in does not know the kind of the volume %s", v.Name)
		}
		if err := os.MkdirAll(folders[mount.MountPath], 0o755); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

func (k *kubelet) claimFolder(claim string) string { return filepath.Join(k.dir, "claims", claim) }

// translate takes a word that may be PATH or NAME=PATH. A path that is on no volume becomes one that cannot be written,
// as on a read-only root.
func (m mounts) translate(word string) string {
	start := strings.Index(word, "=") + 1
	name, path := word[:start], word[start:]
	if !filepath.IsAbs(path) {
		return word
	}
	for mountPath, folder := range m {
		if strings.HasPrefix(path+"/", mountPath+"/") {
			return name + folder + strings.TrimPrefix(path, mountPath)
		}
	}
	return name + filepath.Join(os.DevNull, path)
}
