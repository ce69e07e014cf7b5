package host

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/wire"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
)

// A Plugin is a running program. It is safe for concurrent use.
type Plugin struct {
	name        string
	self        bool
	timeout     time.Duration
	process     *process // nil when Program.Connect stood in
	conn        *grpc.ClientConn
	client      wire.PluginClient
	description *wire.DescribeResponse
}

// An Error says that a plugin broke, as against one that reports bad input.
type Error struct {
	Plugin, Problem string
	// Output is the tail of what it printed. It is for the terminal alone, so Error leaves it out.
	Output string
}

func (e *Error) Error() string { return "plugin " + e.Plugin + " " + e.Problem }

// Specs returns what the program's plugins say of themselves.
func (p *Plugin) Specs() []*Spec { return p.description.Components }

// Wordings returns the template of each note that the program can give.
func (p *Plugin) Wordings() map[string]string { return p.description.Wordings }

// CheckFormat returns an error if the program cannot read a version of the bundle format.
func (p *Plugin) CheckFormat(version int) error {
	if reads := max(int(p.description.BundleFormat), 1); reads < version {
		return &Error{Plugin: p.name, Problem: fmt.Sprintf("was built for bundle format %d, and this needs format %d; "+
			"rebuild it with the SDK of this evpipe (go get github.com/evpipe/evpipe@latest), or get a newer release of it", reads, version)}
	}
	return nil
}

// Output returns the tail of what the plugin has printed.
func (p *Plugin) Output() string {
	if p.process == nil {
		return ""
	}
	return p.process.output.String()
}

// Stop kills the plugin and all that it started. A plugin has finished its
// work when it answers, so there is nothing to wait for; go-plugin's own
// shutdown could block for ever.
func (p *Plugin) Stop() {
	if p.process != nil && p.process.cmd.Process != nil {
		p.process.kill("was stopped")
		<-p.process.done
	}
	if p.conn != nil {
		p.conn.Close()
	}
}

// guard runs a call, and kills the plugin if alive goes uncalled for its timeout.
func (p *Plugin) guard(ctx context.Context, call func(ctx context.Context, alive func()) error) error {
	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(p.timeout, func() {
		if p.process != nil {
			p.process.kill(fmt.Sprintf("hung: it made no progress for %s", p.timeout))
		}
		cancel()
	})
	defer timer.Stop()
	err := call(callCtx, func() { timer.Reset(p.timeout) })
	answer, isAnswer := status.FromError(err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !isAnswer:
		return err
	case answer.Code() == codes.Unknown:
		return errors.New(answer.Message())
	case answer.Code() == codes.DataLoss:
		return &bundle.InvalidError{Problem: answer.Message()}
	}
	problem := "broke the protocol (" + answer.Code().String() + ")"
	if p.process != nil {
		if reason := p.process.exitReason(); reason != "" {
			problem = reason
		}
	}
	return &Error{Plugin: p.name, Problem: problem, Output: p.Output()}
}

// Validate returns what is wrong with a block's settings and in which one, or two empty strings.
func (p *Plugin) Validate(ctx context.Context, spec *Spec, settings []byte) (setting, problem string, err error) {
	var response *wire.ValidateResponse
	err = p.guard(ctx, func(ctx context.Context, _ func()) (err error) {
		response, err = p.client.Validate(ctx, &wire.ValidateRequest{Kind: spec.Kind, Name: spec.Name, SettingsJson: settings})
		return err
	})
	return response.GetSetting(), response.GetProblem(), err
}

// A Match says that an importer takes a file for its own.
type Match = wire.RecogniseResponse_Match

// Recognise asks each of the program's importers about each file.
func (p *Plugin) Recognise(ctx context.Context, paths []string) (matches []*Match, err error) {
	err = p.guard(ctx, func(ctx context.Context, alive func()) error {
		for batch := range slices.Chunk(paths, 500) {
			response, err := p.client.Recognise(ctx, &wire.RecogniseRequest{Paths: batch})
			if err != nil {
				return err
			}
			alive()
			matches = append(matches, response.Matches...)
		}
		return nil
	})
	return matches, err
}

type replies = grpc.ServerStreamingClient[wire.Reply]

// stream makes a long call, telling progress of the bytes read and use of every other reply.
func (p *Plugin) stream(ctx context.Context, open func(context.Context) (replies, error), progress func(int64), use func(*wire.Reply) error) error {
	return p.guard(ctx, func(ctx context.Context, alive func()) error {
		stream, err := open(ctx)
		for err == nil {
			var reply *wire.Reply
			if reply, err = stream.Recv(); err != nil {
				break
			}
			alive()
			if read, ok := reply.Content.(*wire.Reply_BytesRead); ok {
				progress(read.BytesRead)
			} else {
				err = use(reply)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
}

// A Purpose tells an importer what its runs are for.
type Purpose struct {
	Named []model.NamedMetric
	// Preview says that nothing will be sealed.
	Preview bool
	// Candidates are the importers that the rules compare with this one. A named baseline gives their runs.
	Candidates []string
	// Round and Reports are for the command importer, as in sdk.Import.
	Round   int
	Reports string
	// Inputs holds the runs that a derived block reads.
	Inputs *bundle.Evidence
}

// TakesInput reports whether an importer can refer to other importers.
func TakesInput(spec *Spec) bool { return hasRole(spec, wire.Setting_ROLE_IMPORTERS) }

// ReadsFiles reports whether an importer has a setting that it takes for paths.
func ReadsFiles(spec *Spec) bool { return hasRole(spec, wire.Setting_ROLE_SOURCES) }

func hasRole(spec *Spec, role wire.Setting_Role) bool {
	return slices.ContainsFunc(spec.Settings, func(s *Setting) bool { return s.Role == role })
}

// Import has an importer write its runs to the file at out. For a preview it may say how it read each field.
func (p *Plugin) Import(ctx context.Context, name string, settings []byte, purpose Purpose, out string, progress func(int64)) ([]model.Field, error) {
	request := &wire.ImportRequest{Name: name, SettingsJson: settings, OutPath: out, Preview: purpose.Preview}
	request.Round, request.ReportsPath = int32(purpose.Round), purpose.Reports
	if inputs := purpose.Inputs; inputs != nil {
		if err := p.CheckFormat(inputs.Format()); err != nil {
			return nil, err
		}
		request.EvidencePath, request.ManifestDigest = inputs.Path(), inputs.Digest()
	}
	for _, m := range purpose.Named {
		request.Metrics = append(request.Metrics, &wire.ImportRequest_Metric{Name: m.Name, Labels: m.Labels, Answers: m.Answers, Highest: m.Highest})
	}
	open := func(ctx context.Context) (replies, error) { return p.client.Import(ctx, request) }
	var all []model.Field
	err := p.stream(ctx, open, progress, func(reply *wire.Reply) error {
		var fields []model.Field
		if !purpose.Preview || json.Unmarshal(reply.GetFieldsJson(), &fields) != nil {
			return p.misbehaved("sent a reply that importers do not have")
		}
		all = append(all, fields...)
		return nil
	})
	return all, err
}

// DescribeChecker returns what a replay must know of a checker.
func DescribeChecker(spec *Spec) verify.Description {
	d := verify.Description{Revision: int(spec.Revision), AlwaysRunsCode: spec.RunsCode}
	for _, s := range spec.Settings {
		d.Settings = append(d.Settings, verify.Setting{Name: s.Name, NamesCode: s.Role == wire.Setting_ROLE_CODE, Roots: s.Roots})
	}
	return d
}

// Check has a checker decide some blocks.
func (p *Plugin) Check(ctx context.Context, name string, tasks []model.Task, evidence *bundle.Evidence, progress func(int64)) ([]model.Decision, error) {
	if err := p.CheckFormat(evidence.Format()); err != nil {
		return nil, err
	}
	request := &wire.CheckRequest{Name: name, EvidencePath: evidence.Path(), ManifestDigest: evidence.Digest()}
	open := func(ctx context.Context) (replies, error) { return p.client.Check(ctx, request) }
	for _, t := range tasks {
		request.Blocks = append(request.Blocks, &wire.CheckRequest_Block{
			Address: t.Address, SettingsJson: t.Settings, Runs: t.Runs, System: t.System, Suite: t.Suite, Revision: int32(t.Revision),
		})
	}
	answers := verify.AnswersTo(tasks)
	err := p.stream(ctx, open, progress, func(reply *wire.Reply) error {
		if err := answers.Add(reply.GetDecisionJson()); err != nil {
			return p.misbehaved(err.Error())
		}
		return nil
	})
	return answers.Decisions, err
}

// A Proof locates a verified bundle for an exporter.
type Proof struct {
	Path, Digest string
	Format       int
	Pins         model.Pins
	// Sign, if set, returns the text of an envelope that Signer has signed.
	Sign   func(payloadType string, payload []byte, keyID string) ([]byte, error)
	Signer ed25519.PublicKey
	// NextFile, if set, asks for a folder, and is called with each name before that file's bytes.
	// Otherwise FileName names the one file.
	NextFile func(name string) error
	FileName string
}

// Export has an exporter write a bundle to out. On an error, out may hold part of it.
func (p *Plugin) Export(ctx context.Context, name string, settings []byte, proof Proof, out io.Writer, progress func(int64)) error {
	pinsJSON, err := json.Marshal(proof.Pins)
	if err = cmp.Or(err, p.CheckFormat(proof.Format)); err != nil {
		return err
	}
	request := &wire.ExportRequest{
		Name: name, SettingsJson: settings, BundlePath: proof.Path, ManifestDigest: proof.Digest,
		PinsJson: pinsJSON, Signer: proof.Signer, Folder: proof.NextFile != nil, FileName: proof.FileName,
	}
	if !p.self {
		request.Wordings = model.Wordings()
	}
	open := func(ctx context.Context) (replies, error) { return p.client.Export(ctx, request) }
	return p.stream(ctx, open, progress, func(reply *wire.Reply) (err error) {
		if next, ok := reply.Content.(*wire.Reply_File); ok && proof.NextFile == nil {
			return p.misbehaved("named a file, and was not asked for a folder")
		} else if ok {
			return proof.NextFile(next.File)
		}
		data := reply.GetData()
		if e := reply.GetEnvelope(); e != nil && proof.Sign == nil {
			return p.misbehaved("asked for a signature, and there is no key")
		} else if e != nil {
			data, err = proof.Sign(e.PayloadType, e.Payload, e.KeyId)
		}
		if err == nil {
			_, err = out.Write(data)
		}
		return err
	})
}

func (p *Plugin) misbehaved(problem string) error {
	return &Error{Plugin: p.name, Problem: problem, Output: p.Output()}
}
