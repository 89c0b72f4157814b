// Makes or changes one channel. The server never gives a secret back, so an empty one keeps what is stored.
import { useState } from 'preact/hooks';
import { get, send } from '../../api/client';
import { useAction } from '../../api/hooks';
import { useSaveOver } from '../../api/revisions';
import { Button } from '../../components/button';
import { Checkbox, Field, Form, FormActions, Input, Segmented } from '../../components/form';
import { Dialog, toast } from '../../components/overlay';
import { CopyButton } from '../../components/text';
import { MessageView, TestOutcome } from './parts';
import type { Channel, ChannelType, TestReply } from './types';

type TextName = 'url' | 'secret' | 'token' | 'username' | 'password' | 'from' | 'to';

export const TYPES: Record<
  ChannelType,
  { title: string; fields: TextName[]; url: string; example: string; hint: string }
> = {
  slack: {
    title: 'Slack',
    fields: ['url'],
    url: 'Webhook address',
    example: 'https://hooks.slack.com/services/…',
    hint: 'Make a Slack app, turn on its incoming webhooks, and add one for a channel.',
  },
  discord: {
    title: 'Discord',
    fields: ['url'],
    url: 'Webhook address',
    example: 'https://discord.com/api/webhooks/…',
    hint: "In the channel's settings, under Integrations.",
  },
  ntfy: {
    title: 'ntfy',
    fields: ['url', 'token', 'username', 'password'],
    url: 'Topic address',
    example: 'https://ntfy.sh/a-topic-that-nobody-guesses',
    hint: 'A protected topic also needs a token, or a username and password.',
  },
  email: {
    title: 'Email',
    fields: ['url', 'username', 'password', 'from', 'to'],
    url: 'Mail server',
    example: 'smtp://mail.example.com:587',
    hint: 'smtp:// for STARTTLS, or smtps:// for port 465.',
  },
  webhook: {
    title: 'Webhook',
    fields: ['url', 'secret'],
    url: 'Address',
    example: 'https://example.com/alerts',
    hint: 'It gets a POST of JSON, signed as Standard Webhooks are.',
  },
};

const newSecret = () => `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(32))))}`;

export function ChannelDialog({
  channel,
  onDone,
  onClose,
}: {
  channel?: Channel;
  onDone: () => void;
  onClose: () => void;
}) {
  const [type, setType] = useState(channel?.type ?? 'slack');
  const [name, setName] = useState(channel?.name ?? '');
  const [tls, setTls] = useState(channel?.tls ?? true);
  const [texts, setTexts] = useState<Partial<Record<TextName, string>>>(() =>
    channel ? { username: channel.username, from: channel.from, to: channel.to?.join(', ') } : { secret: newSecret() },
  );
  const [tried, setTried] = useState<TestReply>();
  const { title, fields, url, example, hint } = TYPES[type];
  const isFixed = channel?.source === 'config';

  const body = {
    id: channel?.id,
    type,
    name: name.trim() || title,
    ...Object.fromEntries(fields.flatMap((field) => (texts[field] ? [[field, texts[field]]] : []))),
    ...(fields.includes('password') && !texts.username && !texts.password ? { password: '' } : {}),
    tls: type === 'email' ? tls : undefined,
  };
  const attempt = useAction(async (signal, step: 'preview' | 'test') => {
    setTried(undefined);
    setTried(await send('POST', `alerts/channels/${step}`, body, { signal }));
  });
  const saveOver = useSaveOver('channel', channel, async () =>
    (await get('alerts/channels')).channels.find(({ id }) => id === channel?.id),
  );
  const save = useAction(async () => {
    attempt.cancel();
    await (channel ? saveOver('PUT', `alerts/channels/${channel.id}`, body) : send('POST', 'alerts/channels', body));
    toast('The channel is saved');
    onDone();
    onClose();
  });

  const isKept = (field: TextName) => !texts.url && channel?.secrets?.includes(field);
  const bind = (field: TextName, placeholder?: string) => ({
    value: texts[field] ?? '',
    placeholder: isKept(field) ? 'Stored, and not shown' : placeholder,
    autocomplete: field === 'password' || field === 'token' ? 'new-password' : 'off',
    onChange: (text: string) => setTexts((old) => ({ ...old, [field]: text })),
  });
  const secretHint = texts.secret && (
    <>
      The receiver needs it, and it is not shown again. <CopyButton text={texts.secret} label="Copy the secret" />
    </>
  );
  return (
    <Dialog title={channel?.name ?? 'New channel'} onClose={onClose}>
      <Form onSubmit={() => void (isFixed || save.run())} error={save.error ?? attempt.error}>
        {!channel && (
          <Segmented
            label="Type"
            value={type}
            options={Object.entries(TYPES).map(([each, info]) => [each as ChannelType, info.title] as const)}
            onChange={(next) => (setType(next), setTried(undefined))}
          />
        )}
        <fieldset class="form alerts-plain" disabled={isFixed}>
          <Field
            label="Name"
            hint={isFixed && 'This channel is set in the config file, and can only be changed there.'}
          >
            <Input value={name} placeholder={title} maxLength={100} onChange={setName} />
          </Field>
          <Field
            label={url}
            member="url"
            hint={channel && fields.length > 1 && !isFixed ? 'With a new address, enter its credentials again.' : hint}
          >
            <Input mono required={!channel} {...bind('url', example)} />
          </Field>
          {fields.includes('secret') && (
            <Field label="Signing secret" member="secret" hint={secretHint}>
              <Input mono {...bind('secret')} />
            </Field>
          )}
          {fields.includes('token') && (
            <Field label="Access token" member="token">
              <Input type="password" {...bind('token')} />
            </Field>
          )}
          {fields.includes('username') && (
            <div class="alerts-fields">
              <Field label="Username">
                <Input {...bind('username')} />
              </Field>
              <Field label="Password">
                <Input type="password" {...bind('password')} />
              </Field>
            </div>
          )}
          {type === 'email' && (
            <>
              <Field label="From">
                <Input required {...bind('from', 'pintail@example.com')} />
              </Field>
              <Field label="To" hint="Separate addresses with commas.">
                <Input required {...bind('to', 'admin@example.com')} />
              </Field>
              <Checkbox label="Require TLS" value={tls} onChange={setTls} />
            </>
          )}
        </fieldset>
        {tried && <MessageView message={tried.message} />}
        {tried && <TestOutcome reply={tried} nameOf={() => body.name} />}
        <FormActions>
          <Button onClick={() => (save.cancel(), attempt.run('preview'))}>Preview</Button>
          <Button pending={attempt.pending} onClick={() => (save.cancel(), attempt.run('test'))}>
            Send a test
          </Button>
          {!isFixed && (
            <Button type="submit" variant="primary" pending={save.pending}>
              Save
            </Button>
          )}
        </FormActions>
      </Form>
    </Dialog>
  );
}
