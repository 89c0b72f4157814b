// A project's name and retention. A retention that deletes more than the last one is spelt out and confirmed first.
import { useState } from 'preact/hooks';
import { send } from '../../api/client';
import { useAction } from '../../api/hooks';
import { useSaveOver } from '../../api/revisions';
import type { ReplyOf } from '../../api/routes';
import { type Project, reloadSession, RETAINED, type Retention, session } from '../../api/session';
import { Button } from '../../components/button';
import { Field, Form, FormActions, Input } from '../../components/form';
import { Confirm, Dialog } from '../../components/overlay';
import { formatCount, plural } from '../../lib/format';
import { spellSpan } from '../../lib/spell_span';
import { HOUR, parseSpan, SECOND } from '../../lib/time';

type Shortened = ReplyOf<'retention/preview', 'POST'>['shortened'][number];

export const RETAINED_TITLES = { spans: 'Spans', logs: 'Logs', metrics: 'Metrics', summaries: 'Summaries' };
const ROW_NAMES = { spans: 'span', logs: 'log', metrics: 'point', summaries: 'row' };
const UNSET: Retention = { spans: null, logs: null, metrics: null, summaries: null };

const msOf = (time: string | null) => parseSpan(time?.toLowerCase() ?? '');

function TimeInWords({ time }: { time: string | null }) {
  const ms = msOf(time);
  if (ms !== null) return <span class={ms < HOUR ? 'warn' : ''}>{spellSpan(ms)}</span>;
  return time?.toLowerCase() === 'off' ? 'For ever' : '\u00a0';
}

async function previewChange({ name }: Project, retention: Retention) {
  const options = { params: { project: name } };
  return (await send('POST', 'retention/preview', { retention }, options)).shortened;
}

/** A new project has nothing to lose yet, so only a time that looks like a slip is asked about. */
function previewNew(retention: Retention) {
  return RETAINED.flatMap((data): Shortened[] => {
    const ms = msOf(retention[data]);
    return ms !== null && ms < HOUR ? [{ data, seconds: ms / SECOND, rows: 0, all_rows: 0, kept_rows: false }] : [];
  });
}

function lossText({ data, rows, all_rows: allRows, kept_rows: keptRows }: Shortened) {
  const kept = 'errors and slow traces that were kept past the disk limit';
  if (rows === 0) return keptRows ? `That deletes ${kept}.` : 'None is that old yet.';
  const some = `${formatCount(rows)} of ${plural(allRows, ROW_NAMES[data])}`;
  if (data === 'summaries') return `That takes ${some} out of all charts and counts.`;
  return keptRows ? `That deletes ${some}, and ${kept}.` : `That deletes ${some}.`;
}

function Consequences({ shortened }: { shortened: Shortened[] }) {
  return (
    <div class="stack">
      {shortened.map((entry) => (
        <p key={entry.data}>
          {RETAINED_TITLES[entry.data]} will be kept for <strong>{spellSpan(entry.seconds * SECOND)}</strong>.{' '}
          {lossText(entry)}
        </p>
      ))}
      <p class="muted">What is deleted cannot be brought back.</p>
    </div>
  );
}

export function ProjectForm({ project, onClose }: { project?: Project; onClose: () => void }) {
  const [name, setName] = useState('');
  const [retention, setRetention] = useState(project?.retention ?? UNSET);
  const [asked, setAsked] = useState<{ retention: Retention; shortened: Shortened[] }>();
  const read = async () => {
    await reloadSession();
    return session.get().projects.find(({ id }) => id === project?.id);
  };
  const saveOver = useSaveOver('project', project, read, ({ retention }) =>
    Object.fromEntries(RETAINED.map((data) => [`keep_${data}_for`, retention[data]])),
  );
  const save = async (chosen: Retention) => {
    await (project
      ? saveOver('PATCH', `projects/${project.name}`, { retention: chosen })
      : send('POST', 'projects', { name, retention: chosen }));
    await reloadSession();
    onClose();
  };
  const submit = useAction(async (_signal, confirmed?: Retention) => {
    if (confirmed) return save(confirmed);
    const shortened = project ? await previewChange(project, retention) : previewNew(retention);
    return shortened.length > 0 ? setAsked({ retention, shortened }) : save(retention);
  });
  return (
    <>
      <Dialog title={project ? `Retention of ${project.name}` : 'New project'} onClose={onClose}>
        <Form onSubmit={() => submit.run()} error={submit.error}>
          {!project && (
            <Field
              label="Name"
              hint="Lower-case letters, digits, dashes, dots and underscores. It cannot be changed later."
            >
              <Input required maxLength={63} value={name} onChange={setName} />
            </Field>
          )}
          <div>
            <div class="account-columns">
              {RETAINED.map((data) => (
                <Field
                  key={data}
                  label={`Keep ${data} for`}
                  member={`retention.${data}`}
                  hint={<TimeInWords time={retention[data]} />}
                >
                  <Input
                    placeholder="Default"
                    value={retention[data] ?? ''}
                    onChange={(text) => setRetention({ ...retention, [data]: text.trim() || null })}
                  />
                </Field>
              ))}
            </div>
            <p class="field-hint">
              A time such as <code>12h</code>, or <code>30d</code> for a month, or <code>off</code> to keep everything.
              Older data is deleted. Summaries are the hourly figures of charts, and last at least as long as their
              rows. The default is the server's retention.
            </p>
          </div>
          <FormActions>
            <Button onClick={onClose}>Cancel</Button>
            <Button type="submit" variant="primary" pending={submit.pending}>
              {project ? 'Save' : 'Create'}
            </Button>
          </FormActions>
        </Form>
      </Dialog>
      {asked && (
        <Confirm
          title="Keep less data?"
          verb="Delete older data"
          // A failure shows in the form, where it can be mended.
          action={async () => submit.run(asked.retention)}
          onClose={() => setAsked(undefined)}
        >
          <Consequences shortened={asked.shortened} />
        </Confirm>
      )}
    </>
  );
}
