// Times in which some alerts are recorded, but not sent.
import { useId, useRef, useState } from 'preact/hooks';
import { send } from '../../api/client';
import { useAction, useApi } from '../../api/hooks';
import { Button } from '../../components/button';
import { Checkbox, Field, Form, FormActions, Input, Select } from '../../components/form';
import { Badge, Card } from '../../components/layout';
import { Dialog, toast } from '../../components/overlay';
import { Empty, ErrorNotice, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Time } from '../../components/text';
import { currentProject, may } from '../../api/session';
import { parseSpan } from '../../lib/time';
import { groupName } from './kinds';
import { AlertsFrame, LabelList, Reason, useLive } from './parts';
import { readServiceNames, SERVICES_LOOK_BACK_DAYS, useServiceNames } from './services';
import type { ActiveAlert, Rule, Silence } from './types';

interface DialogProps {
  rules: readonly Rule[];
  /** The one to silence, if the user started from one. */
  alert?: ActiveAlert;
  onDone: () => void;
  onClose: () => void;
}

/** The choice of a rule that also stands for other projects, and for the server's own rules. No id has a star. */
const EVERYWHERE = '*';

/** The server is sent times, so it could not say what is wrong with a length. */
function durationOf(member: string, typed: string) {
  const text = typed.replaceAll(' ', '');
  if (!parseSpan(text)) throw new Error(`${member}: must be a time such as 30m, 2h or 7d`);
  return text;
}

const notSeen = (service: string) => `no service named “${service}” has been seen for ${SERVICES_LOOK_BACK_DAYS} days`;

interface ServiceProps {
  everywhere: boolean;
  value: string;
  onChange: (name: string) => void;
}

function ServiceField({ everywhere, value, onChange }: ServiceProps) {
  const list = useId();
  const names = useServiceNames(everywhere);
  return (
    <Field label="Service" member="labels">
      <Input placeholder="Any" list={list} value={value} onChange={onChange} />
      <datalist id={list}>
        {names?.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </Field>
  );
}

/** Gives a function that refuses a service that has not been seen, but only once: it may be about to start. */
function useServiceCheck() {
  const refused = useRef('');
  return async (service: string, everywhere: boolean, signal: AbortSignal) => {
    if (service === refused.current) return;
    // A silence must not wait for storage to work.
    const names = await readServiceNames(everywhere, signal).catch(() => undefined);
    signal.throwIfAborted();
    if (!names || names.includes(service)) return;
    refused.current = service;
    throw new Error(`labels: ${notSeen(service)}. Check the spelling, or press Silence again if it is yet to start.`);
  };
}

export function SilenceDialog({ rules, alert, onDone, onClose }: DialogProps) {
  const [form, setForm] = useState({
    rule: alert?.rule ?? (may('admin') ? EVERYWHERE : ''),
    service: '',
    start: '',
    length: '2h',
    comment: '',
  });
  const [isNarrow, setNarrow] = useState(true);
  const [inAllProjects, setInAllProjects] = useState(false);
  const mayWiden = may('admin') && rules.find(({ id }) => id === form.rule)?.project === '*';
  const everywhere = form.rule === EVERYWHERE || (mayWiden && inAllProjects);
  const checkService = useServiceCheck();
  const bind = (name: keyof typeof form) => ({
    value: form[name],
    onChange: (text: string) => setForm((old) => ({ ...old, [name]: text })),
  });
  const save = useAction(async (signal) => {
    const service = form.service.trim();
    const labels = alert ? (isNarrow ? alert.labels : {}) : service ? { service } : {};
    const length = durationOf('lasts', form.length);
    const start = form.start.trim() && durationOf('starts_in', form.start);
    if (service) await checkService(service, everywhere, signal);
    await send('POST', 'alerts/silences', {
      rule: form.rule === EVERYWHERE ? '' : form.rule,
      project: everywhere ? '*' : undefined,
      labels,
      from: start ? `now+${start}` : 'now',
      until: `now+${start}${length}`,
      comment: form.comment,
    });
    toast('The silence is set');
    onDone();
    onClose();
  });
  const choices = [
    ...(may('admin') ? [[EVERYWHERE, 'All rules'] as const] : []),
    ['', `Rules of the project ${currentProject()}`] as const,
    ...rules.map(({ id, name }) => [id, name] as const),
  ];
  return (
    <Dialog title={alert ? `Silence ${alert.rule_name}` : 'New silence'} onClose={onClose}>
      <Form onSubmit={save.run} error={save.error}>
        {alert && Object.keys(alert.labels).length > 0 && (
          <Checkbox label={`Only for ${groupName(alert.labels)}`} value={isNarrow} onChange={setNarrow} />
        )}
        {!alert && (
          <div class="alerts-fields">
            <Field label="Rule" hint={form.rule === EVERYWHERE && "Of every project, and the server's own"}>
              <Select options={choices} {...bind('rule')} />
            </Field>
            <ServiceField everywhere={everywhere} {...bind('service')} />
          </div>
        )}
        {mayWiden && <Checkbox label="In all projects" value={inAllProjects} onChange={setInAllProjects} />}
        <div class="alerts-fields">
          <Field label="Lasts" hint="Such as 30m, 2h or 7d">
            <Input required {...bind('length')} />
          </Field>
          {!alert && (
            <Field label="Starts in" hint="For planned work">
              <Input placeholder="Now" {...bind('start')} />
            </Field>
          )}
        </div>
        <Field label="Comment">
          <Input maxLength={300} {...bind('comment')} />
        </Field>
        <FormActions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" pending={save.pending}>
            Silence
          </Button>
        </FormActions>
      </Form>
    </Dialog>
  );
}

const STATES = {
  planned: <Badge>Planned</Badge>,
  active: <Badge tone="accent">Active</Badge>,
  no_effect: <Badge tone="warn">No effect</Badge>,
  ended: <Badge>Ended</Badge>,
};

/** Gives a function that tells the service of a silence, if that has not been seen where the silence holds. */
function useUnseenService(silences: readonly Silence[] = []) {
  const hasService = ({ labels, status }: Silence) => labels.service && ['planned', 'active'].includes(status.state);
  const checked = silences.filter(hasService);
  const isEverywhere = ({ project }: Silence) => project === '*';
  const ofProject = useServiceNames(false, !checked.every(isEverywhere));
  const ofAll = useServiceNames(true, checked.some(isEverywhere));
  return (silence: Silence) => {
    const { service = '' } = silence.labels;
    const names = isEverywhere(silence) ? ofAll : ofProject;
    return hasService(silence) && names && !names.includes(service) ? service : undefined;
  };
}

function Coverage({ silence, rules, unseen }: { silence: Silence; rules: readonly Rule[]; unseen?: string }) {
  const { project, labels, status } = silence;
  const problem = unseen ? `${notSeen(unseen)}, so nothing is silenced` : status.problem;
  const nameOf = (id: string) => rules.find((each) => each.id === id)?.name ?? 'Another rule';
  const rule = rules.find(({ id }) => id === silence.rule);
  const all = project === '*' ? 'All rules' : `Rules of the project ${project}`;
  const where = rule?.project === '*' && (project === '*' ? ', in all projects' : `, in ${project}`);
  const leftOut = status.left_out?.map(nameOf).join(', ');
  return (
    <div class="alerts-coverage">
      {silence.rule ? nameOf(silence.rule) : all}
      {where} <LabelList labels={labels} />
      <Reason text={problem ?? (leftOut && `Leaves out ${leftOut}`)} />
    </div>
  );
}

export function SilencesPage() {
  const silences = useLive('alerts/silences');
  const rules = useApi('alerts/rules').data?.rules ?? [];
  const [isAdding, setAdding] = useState(false);
  const remove = useAction((_signal, id: string) => send('DELETE', `alerts/silences/${id}`).then(silences.reload));
  const unseenOf = useUnseenService(silences.data?.silences);
  const columns: Column<Silence>[] = [
    { title: 'State', cell: (silence) => STATES[unseenOf(silence) ? 'no_effect' : silence.status.state] },
    {
      title: 'Covers',
      grow: true,
      cell: (silence) => <Coverage silence={silence} rules={rules} unseen={unseenOf(silence)} />,
    },
    {
      title: 'Comment',
      optional: true,
      cell: ({ comment, author }) => (
        <span class="alerts-name truncate" title={comment}>
          {comment} <span class="muted">{author}</span>
        </span>
      ),
    },
    { title: 'From', optional: true, cell: ({ from }) => <Time time={from} precision="minutes" /> },
    {
      title: 'Until',
      cell: ({ until }) => <Time time={until} precision="minutes" />,
      sort: { key: 'until', value: ({ until }) => Date.parse(until) },
    },
    {
      title: '',
      cell: (silence) =>
        may('editor') && (
          <Button small onClick={() => remove.run(silence.id)}>
            {silence.status.state === 'ended' ? 'Remove' : 'End'}
          </Button>
        ),
    },
  ];
  const empty = (
    <Empty icon="mute" title="No silences">
      <p class="muted">A silence keeps alerts out of your channels for a while. They are still recorded.</p>
    </Empty>
  );
  return (
    <AlertsFrame
      actions={
        may('editor') && (
          <Button variant="primary" icon="plus" onClick={() => setAdding(true)}>
            New silence
          </Button>
        )
      }
    >
      <ErrorNotice error={remove.error} />
      <Card flush>
        <View of={silences} empty={(reply) => reply.silences.length === 0 && empty}>
          {(reply) => (
            <Table
              label="Silences"
              columns={columns}
              rows={reply.silences}
              rowKey={({ id }) => id}
              defaultSort="-until"
            />
          )}
        </View>
      </Card>
      {isAdding && <SilenceDialog rules={rules} onDone={silences.reload} onClose={() => setAdding(false)} />}
    </AlertsFrame>
  );
}
