package mailtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/emersion/go-imap/v2/imapclient"

	"conduit/conduit/porttest"
)

// The syntax is that of Dovecot 2.3.
const dovecotSettings = `
base_dir = {dir}/run
state_dir = {dir}/state
log_path = {dir}/dovecot.log
listen = 127.0.0.1
hostname = localhost
protocols = imap submission
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
ssl = required
ssl_cert = <{dir}/cert.pem
ssl_key = <{dir}/key.pem
auth_failure_delay = 0
mail_location = maildir:{dir}/mail/Maildir
mail_fsync = never
submission_relay_host = 127.0.0.1
submission_relay_port = {outside}
passdb {
  driver = passwd-file
  args = {dir}/passwords
}
userdb {
  driver = static
  args = uid={user} gid={group} home={dir}/mail
}
namespace inbox {
  inbox = yes
  mailbox "Gesendete Objekte" {
    special_use = \Sent
    auto = create
  }
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = {imap}
  }
  inet_listener imaps {
    port = {imaps}
  }
}
service submission-login {
  chroot =
  inet_listener submission {
    port = {submission}
  }
  inet_listener submissions {
    port = {submissions}
    ssl = yes
  }
}
`

const radicaleSettings = `
[server]
hosts = 127.0.0.1:{caldav}
ssl = True
certificate = {dir}/cert.pem
key = {dir}/key.pem
[auth]
type = htpasswd
htpasswd_filename = {dir}/htpasswd
htpasswd_encryption = plain
delay = 0
[storage]
filesystem_folder = {dir}/calendars
`

// SentFolder is where sent mail belongs. Dovecot's is known only by its attribute.
func (s *Servers) SentFolder() string {
	if _, isReal := s.engine.(*programs); isReal {
		return "Gesendete Objekte"
	}
	return "Sent"
}

// programs is the engine of Dovecot and Radicale, which run from a scratch folder.
type programs struct {
	*Servers
	dir      string
	uid, gid int
}

func startReal(s *Servers) (engine, addresses) {
	owner, err := user.Current()
	if os.Geteuid() == 0 { // Dovecot handles no mail as root
		owner, err = user.Lookup("nobody")
	}
	s.must(err)
	group, err := user.LookupGroupId(owner.Gid)
	s.must(err)
	p := &programs{Servers: s}
	p.uid, _ = strconv.Atoi(owner.Uid)
	p.gid, _ = strconv.Atoi(owner.Gid)
	p.dir, err = os.MkdirTemp("", "mail") // short, for the sockets' sake
	s.must(err)
	s.t.Cleanup(func() { os.RemoveAll(p.dir) })
	s.must(os.Chown(p.dir, p.uid, p.gid))

	var at addresses
	outside := s.serveSMTP(s.listen(), false)
	pairs := []string{"{dir}", p.dir, "{user}", owner.Username, "{group}", group.Name, "{outside}", portOf(outside)}
	for name, address := range map[string]*string{"imap": &at.imap, "imaps": &at.imaps, "submission": &at.submission, "submissions": &at.submissions, "caldav": &at.caldav} {
		port := strconv.Itoa(porttest.Reserve(s.t))
		*address = net.JoinHostPort("127.0.0.1", port)
		pairs = append(pairs, "{"+name+"}", port)
	}
	fill := strings.NewReplacer(pairs...).Replace
	p.write("cert.pem", string(s.certPEM))
	p.write("key.pem", string(s.keyPEM))
	p.write("dovecot.conf", fill(dovecotSettings))
	p.write("radicale.conf", fill(radicaleSettings))
	p.writePassword(Password)
	p.run("/usr/sbin/dovecot", "-F", "-c", filepath.Join(p.dir, "dovecot.conf"))
	p.run("/usr/bin/radicale", "--config", filepath.Join(p.dir, "radicale.conf"))
	p.await(at.submissions)
	p.await(at.caldav)
	return p, at
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address) // a listener's own
	return port
}

func (p *programs) write(name, text string) {
	path := filepath.Join(p.dir, name)
	p.must(os.WriteFile(path, []byte(text), 0o600))
	p.must(os.Chown(path, p.uid, p.gid))
}

// run keeps a server going until the test ends, and shows its log if that fails.
func (p *programs) run(program string, args ...string) {
	logPath := filepath.Join(p.dir, filepath.Base(program)+".log")
	p.write(filepath.Base(logPath), "")
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND, 0)
	p.must(err)
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = []string{"PATH=/usr/bin:/bin", "HOME=" + p.dir}, p.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(p.uid), Gid: uint32(p.gid)}
	}
	if err := cmd.Start(); err != nil {
		p.t.Fatalf("%v: install Debian's dovecot-imapd, dovecot-submissiond and radicale", err)
	}
	p.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // with its children, and nothing of it is kept
		_ = cmd.Wait()
		if text, _ := os.ReadFile(logPath); p.t.Failed() {
			p.t.Logf("the end of the log of %s:\n%s", program, text[max(len(text)-3000, 0):])
		}
	})
}

func (p *programs) await(address string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("a server did not start: %v", err)
		}
	}
}

func (p *programs) writePassword(password string) {
	p.write("passwords", p.Account.User+":{PLAIN}"+password+"\n")
	p.write("htpasswd", p.Account.User+":"+password+"\n")
}

// setPassword waits, since Dovecot looks at the file at most once a second, and goes by its time in seconds.
func (p *programs) setPassword(password string) {
	time.Sleep(time.Second)
	p.writePassword(password)
	time.Sleep(time.Second)
}

// renumber loses Dovecot's indexes, as a restore from a backup of the mails alone does.
func (p *programs) renumber() {
	for _, pattern := range []string{"dovecot-uidlist*", "dovecot.index*", "dovecot.list.index*"} {
		paths, err := filepath.Glob(filepath.Join(p.dir, "mail", "Maildir", pattern))
		p.must(err)
		for _, path := range paths {
			_ = os.Remove(path) // Dovecot may have just done so
		}
	}
}

// fill links the files, which saves the disk.
func (p *programs) fill(count int, arrived time.Time) {
	const mostLinks = 10_000
	p.AsOwner(func(client *imapclient.Client) { // which makes the folder
		_, err := client.Select("INBOX", nil).Wait()
		p.must(err)
	})
	name := func(i int) string {
		return filepath.Join("mail", "Maildir", "cur", fmt.Sprintf("%d.M%d.old,S=%d,W=%[3]d:2,S", arrived.Unix(), i, len(filler)))
	}
	for i := range count {
		path := filepath.Join(p.dir, name(i))
		if i%mostLinks == 0 {
			p.write(name(i), filler)
			p.must(os.Chtimes(path, arrived, arrived))
		} else {
			p.must(os.Link(filepath.Join(p.dir, name(i-i%mostLinks)), path))
		}
	}
}
