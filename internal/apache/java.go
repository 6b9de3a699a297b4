package apache

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Artifact is a published Maven artifact of Apache's.
type Artifact struct {
	Group, Name, Version string
}

// The pinned releases.
var (
	JavaV4 = Artifact{"org.apache.tsfile", "tsfile", "2.4.0"}
	JavaV3 = Artifact{"org.apache.tsfile", "tsfile", "1.1.3"}
	IoTDB  = Artifact{"org.apache.iotdb", "iotdb-server", "2.0.1-beta"}

	// JavaEarlyV4 reads V4 with the meaning that float RLBE had before 2.1.
	JavaEarlyV4 = Artifact{"org.apache.tsfile", "tsfile", "2.0.1"}
)

func (a Artifact) String() string {
	return a.Name + "-" + a.Version
}

// Both exclusions come with IoTDB's MQTT broker: a second log binding, and a version range that
// makes Maven query other repositories.
const pomFormat = `<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tsload</groupId><artifactId>apache</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>
      <exclusions>
        <exclusion><groupId>org.slf4j</groupId><artifactId>slf4j-reload4j</artifactId></exclusion>
        <exclusion><groupId>com.bugsnag</groupId><artifactId>bugsnag</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
`

// jars returns a class path entry for the artifact and all that it depends on.
func (a Artifact) jars() (string, error) {
	pom := fmt.Sprintf(pomFormat, a.Group, a.Name, a.Version)
	dir, err := Cached("jars/"+a.String(), []string{pom}, func(dir string) error {
		pomFile := filepath.Join(dir, "pom.xml")
		if err := os.WriteFile(pomFile, []byte(pom), 0o644); err != nil {
			return err
		}
		log, err := Program{"mvn", "-q", "-B", "-f", pomFile}.Run("dependency:copy-dependencies", "-DoutputDirectory="+dir)
		if err != nil {
			return fmt.Errorf("%w%s", err, log)
		}
		return nil
	})
	return filepath.Join(dir, "*"), err
}

// Compile builds the named Java sources against the artifact. The program it returns is a JVM
// that takes options, a class and that class's arguments.
func (a Artifact) Compile(sources fs.FS, names ...string) (Program, error) {
	jars, err := a.jars()
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(names))
	for i, name := range names {
		text, err := fs.ReadFile(sources, name)
		if err != nil {
			return nil, err
		}
		texts[i] = string(text)
	}
	classes, err := Cached("classes/"+a.String(), texts, func(dir string) error {
		files := make([]string, len(names))
		for i, name := range names {
			files[i] = filepath.Join(dir, path.Base(name))
			if err := os.WriteFile(files[i], []byte(texts[i]), 0o644); err != nil {
				return err
			}
		}
		_, err := Program{"javac", "--release", "17", "-proc:none", "-encoding", "UTF-8", "-cp", jars, "-d", dir}.Run(files...)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The library hashes bloom filter keys in the default charset.
	return Program{"java", "-Dfile.encoding=UTF-8", "-cp", classes + string(os.PathListSeparator) + jars}, nil
}
