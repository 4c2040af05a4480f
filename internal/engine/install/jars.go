package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// javaFolder is the cache's folder for Java with Maven beside it, which all brokers share.
const javaFolder = "java"

// jars is a server that Java runs from a folder of jars.
type jars struct {
	broker drivers.Broker
	recipe drivers.Jars
}

func (j jars) atHand(ctx context.Context, version string) (Program, bool) {
	libs, source := j.libs(version)
	if libs == "" {
		return Program{}, false
	}
	java, err := j.java(ctx)
	return Program{Executable: java, Bin: filepath.Dir(java), Env: []string{"CLASSPATH=" + filepath.Join(libs, "*")}, source: source}, err == nil
}

// libs returns the folder that has a version's jars, or nothing.
func (j jars) libs(version string) (dir, source string) {
	if home := os.Getenv(j.recipe.HomeEnv); home != "" {
		if dir, err := filepath.Abs(filepath.Join(home, "libs")); err == nil && j.holds(dir, version) {
			return dir, "in " + j.recipe.HomeEnv
		}
	}
	if dir, err := folderOf(j.broker.Name, version); err == nil && installed(dir) {
		return filepath.Join(dir, "libs"), inCache
	}
	return "", ""
}

func (j jars) mainJar(version string) string {
	_, artifact, _ := strings.Cut(j.recipe.Artifact, ":")
	return artifact + "-" + version + ".jar"
}

func (j jars) holds(libs, version string) bool {
	_, err := os.Stat(filepath.Join(libs, j.mainJar(version)))
	return err == nil
}

func (j jars) passedOver(_ context.Context, version string) string {
	if home := os.Getenv(j.recipe.HomeEnv); home != "" && !j.holds(filepath.Join(home, "libs"), version) {
		return fmt.Sprintf("; %s is of no use, as it has no libs/%s", j.recipe.HomeEnv, j.mainJar(version))
	}
	return ""
}

// java returns the one on PATH if it is new enough, and else the cache's. Its error is about the one on PATH.
func (j jars) java(ctx context.Context) (string, error) {
	path, err := exec.LookPath("java")
	if err != nil {
		err = errors.New("there is no java on PATH")
	} else if err = checkJava(ctx, path, j.recipe.Java); err == nil {
		return path, nil
	}
	if dir, noCache := j.toolsFolder(); noCache == nil && installed(dir) {
		return filepath.Join(dir, "bin", "java"), nil
	}
	return "", err
}

func (j jars) toolsFolder() (string, error) { return folderOf(javaFolder, strconv.Itoa(j.recipe.Java)) }

// Up to Java 8 a version begins with "1.".
var javaVersion = regexp.MustCompile(`version "(?:1\.)?(\d+)`)

func checkJava(ctx context.Context, path string, oldest int) error {
	cmd := exec.CommandContext(ctx, path, "-version")
	out, err := cmd.CombinedOutput()
	found := javaVersion.FindSubmatch(out)
	if err != nil || found == nil {
		line, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		return fmt.Errorf("the java on PATH does not tell its version (%s)", cmp.Or(line, fmt.Sprint(err)))
	}
	if major, _ := strconv.Atoi(string(found[1])); major < oldest {
		return fmt.Errorf("the java on PATH is version %d, which is too old", major)
	}
	return nil
}

// downloads takes from conda-forge the tools that PATH lacks, and has Maven fetch the jars.
func (j jars) downloads(ctx context.Context, version string) (downloads []download, err error) {
	tools, err := j.toolsFolder()
	if err != nil {
		return nil, err
	}
	libs, _ := j.libs(version)
	java, noJava := j.java(ctx)
	maven, noMaven := exec.LookPath("mvn")
	if noJava != nil || noMaven != nil && libs == "" && !installed(tools) {
		d, can := fromConda(fmt.Sprintf("Java %d and Maven", j.recipe.Java), tools, fmt.Sprintf("openjdk=%d", j.recipe.Java), "maven=3")
		if !can {
			return nil, j.lacking(noJava, noMaven != nil && libs == "")
		}
		d.tool = true
		downloads = append(downloads, d)
	}
	if libs != "" {
		return downloads, nil
	}

	dir, err := folderOf(j.broker.Name, version)
	files, env := map[string]string{"pom.xml": j.pom(version)}, os.Environ()
	// With --update-snapshots, Maven asks again for what it failed to get the last time.
	args := []string{
		"--batch-mode", "--quiet", "--strict-checksums", "--update-snapshots", "--file", filepath.Join(dir, "pom.xml"),
		"org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=libs",
	}
	if noJava != nil || noMaven != nil || strings.HasPrefix(java, tools+string(filepath.Separator)) {
		maven, env = filepath.Join(tools, "bin", "mvn"), append(env, "JAVA_HOME="+filepath.Join(tools, "lib", "jvm"))
		if store := trustStore(); store != nil && !strings.Contains(os.Getenv("MAVEN_OPTS"), "trustStore") {
			files["trust.p12"] = string(store)
			args = append(args, "-Djavax.net.ssl.trustStore="+filepath.Join(dir, "trust.p12"))
		}
	}
	cmd := exec.Command(maven, args...)
	cmd.Env = env
	return append(downloads, download{name: j.broker.Title + " " + version, how: "with Maven", dir: dir, files: files, cmd: cmd}), err
}

// lacking names the tools that are missing, and the ways to get them.
func (j jars) lacking(noJava error, noMaven bool) error {
	var causes, needs []string
	if noJava != nil {
		causes, needs = append(causes, noJava.Error()), append(needs, fmt.Sprintf("Java %d or later", j.recipe.Java))
	}
	if noMaven {
		causes, needs = append(causes, "there is no mvn on PATH"), append(needs, "Maven")
	}
	cures := fmt.Sprintf("install %s, or %s, with which the lab fetches what it needs", strings.Join(needs, " and "), installConda)
	if noMaven && j.recipe.HomeEnv != "" {
		cures += "; an unpacked distribution named by " + j.recipe.HomeEnv + " needs no Maven"
	}
	return errors.New(strings.Join(causes, ", and ") + "; " + cures)
}

// pom returns a project that only depends on the server. A version has been vetted, so it needs no escaping.
func (j jars) pom(version string) string {
	var text strings.Builder
	text.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>brokerlab</groupId><artifactId>server</artifactId><version>1</version><dependencies>\n")
	for _, coordinates := range append([]string{j.recipe.Artifact + ":" + version}, j.recipe.With...) {
		group, rest, _ := strings.Cut(coordinates, ":")
		artifact, version, _ := strings.Cut(rest, ":")
		fmt.Fprintf(&text, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n", group, artifact, version)
	}
	return text.String() + "</dependencies></project>\n"
}
