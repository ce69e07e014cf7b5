package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Firefox is a headless Firefox with one tab, driven over its Marionette protocol.
type Firefox struct {
	process *exec.Cmd
	socket  net.Conn
	replies *bufio.Reader
}

// StartFirefox starts the Firefox at a path, with its profile in an empty folder.
func StartFirefox(ctx context.Context, program, profile string) (*Firefox, error) {
	// With port 0 it picks one, and writes that to a file in the profile.
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(`user_pref("marionette.port", 0);`), 0o600); err != nil {
		return nil, err
	}
	f := &Firefox{process: exec.CommandContext(ctx, program, "--headless", "--marionette", "--no-remote", "--profile", profile)}
	if err := f.process.Start(); err != nil {
		return nil, err
	}
	if err := f.connect(ctx, filepath.Join(profile, "MarionetteActivePort")); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Firefox) connect(ctx context.Context, portFile string) (err error) {
	var port []byte
	for end := time.Now().Add(3 * time.Minute); len(port) == 0; time.Sleep(50 * time.Millisecond) {
		if port, err = os.ReadFile(portFile); err != nil && time.Now().After(end) {
			return fmt.Errorf("firefox did not start to listen: %w", err)
		}
	}
	if f.socket, err = new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+string(port)); err != nil {
		return err
	}
	f.replies = bufio.NewReader(f.socket)
	if _, err := f.receive(); err != nil { // its greeting
		return err
	}
	if err := f.call("NewSession", map[string]any{"timeouts": map[string]int{"script": 120_000}}, nil); err != nil {
		return err
	}
	return f.call("SetWindowRect", map[string]any{"width": 1280, "height": 1000}, nil)
}

// Close ends the browser.
func (f *Firefox) Close() {
	if f.socket != nil {
		_ = f.socket.Close() // nothing is left to send
	}
	_ = f.process.Process.Kill() // it may have ended
	_ = f.process.Wait()
}

// receive reads one message, which comes after its length and a colon.
func (f *Firefox) receive() ([]byte, error) {
	var size int
	if _, err := fmt.Fscanf(f.replies, "%d:", &size); err != nil {
		return nil, err
	}
	message := make([]byte, size)
	_, err := io.ReadFull(f.replies, message)
	return message, err
}

func (f *Firefox) call(command string, params map[string]any, value any) error {
	message, err := json.Marshal([]any{0, 1, "WebDriver:" + command, params})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(f.socket, "%d:%s", len(message), message); err != nil {
		return err
	}
	if message, err = f.receive(); err != nil {
		return err
	}
	var failure *struct{ Message string }
	if err := json.Unmarshal(message, &[]any{nil, nil, &failure, &struct{ Value any }{value}}); err != nil {
		return err
	} else if failure != nil {
		return fmt.Errorf("%s: %s", command, failure.Message)
	}
	return nil
}

// Open loads a file, given by its absolute path.
func (f *Firefox) Open(path string) error {
	return f.call("Navigate", map[string]any{"url": fileURL(path)}, nil)
}

// Text returns the value of a JavaScript expression that gives a string, or a promise of one.
func (f *Firefox) Text(expression string) (text string, err error) {
	err = f.call("ExecuteScript", map[string]any{"script": "return " + expression, "args": []any{}}, &text)
	return text, err
}
