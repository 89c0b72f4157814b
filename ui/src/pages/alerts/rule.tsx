// Makes or changes one rule.
import { useState } from 'preact/hooks';
import { get, send } from '../../api/client';
import { useAction, useApi, useRanged } from '../../api/hooks';
import { useSaveOver } from '../../api/revisions';
import { Button } from '../../components/button';
import { Checkbox, Field, FieldError, Form, FormActions, Input, Select } from '../../components/form';
import { Card, Page } from '../../components/layout';
import { Confirm, toast } from '../../components/overlay';
import { Notice, View } from '../../components/states';
import { useLeaveGuard } from '../../lib/hooks';
import { href, navigate } from '../../lib/router';
import type { PageProps } from '..';
import { may } from '../../api/session';
import { bodyOf, type Draft, draftOf, isOnServer, KINDS, withKind } from './kinds';
import { channelName, TestOutcome, useChannels } from './parts';
import { ConditionFields } from './rule_fields';
import { RulePreview, usePreview } from './rule_preview';
import type { Channel, Kind, Rule, TestReply } from './types';

const leave = () => navigate(href('/alerts'));

function whyFixed(rule?: Rule) {
  if (rule?.source === 'config') return 'This rule is set in the config file, and can only be changed there.';
  if (rule?.project === '*' && !may('admin')) return 'This rule is for all projects, so only an admin can change it.';
  return may('editor') ? undefined : 'Only an editor can change rules.';
}

function ChannelChoice({
  channels,
  chosen,
  onChange,
}: {
  channels: Channel[];
  chosen: string[];
  onChange: (ids: string[]) => void;
}) {
  const ids = channels.filter(({ id, name }) => chosen.includes(id) || chosen.includes(name)).map(({ id }) => id);
  return (
    <div class="field alerts-field" role="group" aria-label="Sends to">
      <span class="field-label">Sends to</span>
      <div class="row alerts-choices">
        {channels.map(({ id, name }) => (
          <Checkbox
            key={id}
            label={name}
            value={ids.includes(id)}
            onChange={(isOn) => onChange(isOn ? [...ids, id] : ids.filter((other) => other !== id))}
          />
        ))}
      </div>
      <FieldError label="Sends to" member="channels" />
      <div class="field-hint">
        {channels.length
          ? 'With none ticked, it sends to all channels.'
          : 'There are no channels yet, so its alerts are only listed here.'}
      </div>
    </div>
  );
}

function asInForm(rule: Rule, known: Channel[]) {
  const { kind, agg, signal, by, min_count, steady, channels, send_resolved, ...rest } = rule;
  return {
    ...rest,
    watches: KINDS[kind].title,
    aggregate: agg,
    expects: signal,
    [kind === 'metric' ? 'group_by' : 'grouping']: by,
    minimum_requests: min_count,
    steady_for: steady,
    sends_to: channels.map((id) => channelName(known, id)),
    say_when_it_is_resolved: send_resolved,
  };
}

function RuleEditor({ rule }: { rule?: Rule }) {
  const [opened] = useState(() => draftOf(rule));
  const [draft, setDraft] = useState(opened);
  useLeaveGuard(draft !== opened);
  const [tested, setTested] = useState<TestReply>();
  const [isDeleting, setDeleting] = useState(false);
  const channels = useChannels().data?.channels ?? [];
  const metrics = useRanged(draft.kind === 'metric' ? 'metrics' : null).data?.metrics ?? [];
  const preview = usePreview(draft);
  const change = (part: Partial<Draft>) => setDraft((old) => ({ ...old, ...part }));
  const fixed = whyFixed(rule);
  const kinds = (Object.keys(KINDS) as Kind[]).filter((kind) => may('admin') || !isOnServer(kind));

  const test = useAction(async (signal) => {
    setTested(undefined);
    setTested(await send('POST', 'alerts/rules/test', bodyOf(draft), { signal }));
  });
  const read = () => get(`alerts/rules/${rule?.id}`);
  const saveOver = useSaveOver('rule', rule, read, (stored) => asInForm(stored, channels));
  const save = useAction(async () => {
    test.cancel();
    await (rule
      ? saveOver('PUT', `alerts/rules/${rule.id}`, bodyOf(draft))
      : send('POST', 'alerts/rules', bodyOf(draft)));
    toast('The rule is saved');
    leave();
  });
  return (
    <div class="grid alerts-editor">
      <Card title="Rule">
        <Form onSubmit={() => void (fixed || save.run())} error={save.error ?? test.error} draftError={preview.mistake}>
          {fixed && <Notice>{fixed}</Notice>}
          {rule?.status.problem && <Notice tone="bad">It cannot be evaluated: {rule.status.problem}</Notice>}
          <fieldset class="form alerts-plain" disabled={Boolean(fixed)}>
            <Field label="Watches" member="kind" hint={KINDS[draft.kind].help}>
              <Select
                value={draft.kind}
                options={kinds.map((kind) => [kind, KINDS[kind].title] as const)}
                onChange={(kind) => setDraft(withKind(draft, kind))}
              />
            </Field>
            <Field label="Name">
              <Input
                value={draft.name}
                placeholder={KINDS[draft.kind].title}
                maxLength={100}
                onChange={(name) => change({ name })}
              />
            </Field>
            <ConditionFields
              metrics={metrics}
              draft={draft}
              onChange={(name, text) => setDraft((old) => ({ ...old, fields: { ...old.fields, [name]: text } }))}
            />
            <ChannelChoice channels={channels} chosen={draft.channels} onChange={(ids) => change({ channels: ids })} />
            <div class="row alerts-choices">
              <Checkbox label="Enabled" value={draft.enabled} onChange={(enabled) => change({ enabled })} />
              {draft.kind !== 'new_issue' && (
                <Checkbox
                  label="Say when it is resolved"
                  value={draft.sendResolved}
                  onChange={(sendResolved) => change({ sendResolved })}
                />
              )}
              {may('admin') && !isOnServer(draft.kind) && (
                <Checkbox
                  label="In all projects"
                  value={draft.everyProject}
                  onChange={(everyProject) => change({ everyProject })}
                />
              )}
            </div>
          </fieldset>
          {tested && <TestOutcome reply={tested} nameOf={(id) => channelName(channels, id)} />}
          <FormActions>
            {rule && !fixed && (
              <Button variant="danger" icon="trash" onClick={() => setDeleting(true)}>
                Delete
              </Button>
            )}
            {may('editor') && (
              <Button
                pending={test.pending}
                disabled={channels.length === 0}
                onClick={() => (save.cancel(), test.run())}
              >
                Send a test
              </Button>
            )}
            {!fixed && (
              <Button type="submit" variant="primary" pending={save.pending}>
                Save
              </Button>
            )}
          </FormActions>
        </Form>
      </Card>
      <RulePreview of={preview} metrics={metrics} />
      {rule && isDeleting && (
        <Confirm
          title="Delete the rule"
          verb="Delete"
          action={() => send('DELETE', `alerts/rules/${rule.id}`).then(leave)}
          onClose={() => setDeleting(false)}
        >
          {rule.name} will end its alerts, and then send nothing more. Its history stays.
        </Confirm>
      )}
    </div>
  );
}

export function RulePage({ args }: PageProps) {
  const isNew = args.id === undefined;
  const rule = useApi(isNew ? null : `alerts/rules/${encodeURIComponent(args.id ?? '')}`);
  return (
    <Page title={isNew ? 'New rule' : (rule.data?.name ?? 'Rule')} parent={{ title: 'Alerts', href: href('/alerts') }}>
      {isNew ? <RuleEditor /> : <View of={rule}>{(stored) => <RuleEditor rule={stored} />}</View>}
    </Page>
  );
}
