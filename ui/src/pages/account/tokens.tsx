// A project's ingest tokens and a user's API tokens, which are listed, made and revoked alike.
import { useState } from 'preact/hooks';
import { apiUrl, send } from '../../api/client';
import { useApi } from '../../api/hooks';
import { currentProject, may, type Role, ROLES } from '../../api/session';
import type { Schema } from '../../api/types';
import { Button } from '../../components/button';
import { Field, FormActions, Input, Select } from '../../components/form';
import { Badge, Card } from '../../components/layout';
import { Confirm, Dialog } from '../../components/overlay';
import { Notice, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Age, Code } from '../../components/text';
import { isUtc } from '../../lib/range';
import { BASE } from '../../lib/router';
import { formatDate } from '../../lib/time';
import { FormDialog } from './form_dialog';
import { ROLE_HINTS } from './users';

type Token = Schema<'Token'>;

interface Kind {
  route: 'ingest-tokens' | 'api-tokens';
  title: string;
  hint: string;
  /** How to use a new one. */
  example: (secret: string) => string;
}

const LIFETIMES = [
  ['', 'Never'],
  ['7d', 'In 7 days'],
  ['30d', 'In 30 days'],
  ['90d', 'In 90 days'],
  ['365d', 'In a year'],
] as const;

function TokenForm({ kind, onMade, onClose }: { kind: Kind; onMade: (secret: string) => void; onClose: () => void }) {
  const [name, setName] = useState('');
  const [role, setRole] = useState<Role | undefined>(kind.route === 'api-tokens' ? 'viewer' : undefined);
  const [lifetime, setLifetime] = useState<(typeof LIFETIMES)[number][0]>('');
  const make = async () =>
    onMade(
      (
        await send('POST', kind.route, {
          name,
          role,
          expires_in: lifetime || null,
        })
      ).token,
    );
  return (
    <FormDialog title="New token" verb="Create" action={make} onClose={onClose}>
      <Field label="Name" hint="Say what will use it, so that you know later what revoking it would stop.">
        <Input required maxLength={100} value={name} onChange={setName} />
      </Field>
      {role && (
        <Field label="Role" hint={ROLE_HINTS[role]}>
          <Select options={ROLES.filter(may)} value={role} onChange={setRole} />
        </Field>
      )}
      <Field label="Expires" member="expires_in">
        <Select options={LIFETIMES} value={lifetime} onChange={setLifetime} />
      </Field>
    </FormDialog>
  );
}

function Secret({ kind, secret, onClose }: { kind: Kind; secret: string; onClose: () => void }) {
  return (
    <Dialog title="Your new token" onClose={onClose}>
      <div class="stack account-secret">
        <Notice tone="warn">Copy it now. Only a hash is stored, so it cannot be shown again.</Notice>
        <Code>{secret}</Code>
        <p class="muted">To use it:</p>
        <Code>{kind.example(secret)}</Code>
        <FormActions>
          <Button variant="primary" onClick={onClose}>
            Done
          </Button>
        </FormActions>
      </div>
    </Dialog>
  );
}

const verbFor = (token: Token) => (token.expired ? 'Remove' : 'Revoke');

function Tokens({ kind }: { kind: Kind }) {
  const tokens = useApi(kind.route);
  const [isMaking, setMaking] = useState(false);
  const [secret, setSecret] = useState<string>();
  const [revoking, setRevoking] = useState<Token>();
  const isApi = kind.route === 'api-tokens';

  const columns: (Column<Token> | false)[] = [
    {
      title: 'Name',
      grow: true,
      cell: ({ name, declared, expired }) => (
        <>
          {name} {declared && <Badge>declared</Badge>} {expired && <Badge tone="warn">expired</Badge>}
        </>
      ),
    },
    isApi && { title: 'Role', cell: ({ role }) => role },
    isApi &&
      may('admin') && {
        title: 'User',
        optional: true,
        cell: ({ user }) => user,
      },
    {
      title: 'Made',
      optional: true,
      cell: ({ created }) => created && <Age time={created} />,
    },
    {
      title: 'Expires',
      cell: ({ expires }) =>
        expires ? (
          <time dateTime={expires} title={expires}>
            {formatDate(Date.parse(expires), isUtc())}
          </time>
        ) : (
          <span class="muted">Never</span>
        ),
    },
    {
      title: '',
      cell: (token) => (
        <div class="account-actions">
          {!token.declared && (
            <Button
              variant="quiet"
              small
              icon="trash"
              label={`${verbFor(token)} ${token.name}`}
              onClick={() => setRevoking(token)}
            />
          )}
        </div>
      ),
    },
  ];
  const onMade = (made: string) => {
    setSecret(made);
    tokens.reload();
  };
  const add = (
    <Button variant="primary" icon="plus" onClick={() => setMaking(true)}>
      New token
    </Button>
  );
  return (
    <Card title={kind.title} hint={kind.hint} actions={add} flush>
      <View of={tokens} empty={(reply) => reply.tokens.length === 0 && 'No tokens yet'} height={120}>
        {(reply) => (
          <Table
            label="Tokens"
            columns={columns.filter((column) => !!column)}
            rows={reply.tokens}
            rowKey={({ id }) => id}
          />
        )}
      </View>
      {isMaking && <TokenForm kind={kind} onMade={onMade} onClose={() => setMaking(false)} />}
      {secret && !isMaking && <Secret kind={kind} secret={secret} onClose={() => setSecret(undefined)} />}
      {revoking && (
        <Confirm
          title={`${verbFor(revoking)} ${revoking.name}?`}
          verb={verbFor(revoking)}
          action={() => send('DELETE', `${kind.route}/${revoking.id}`).then(tokens.reload)}
          onClose={() => setRevoking(undefined)}
        >
          {revoking.expired
            ? 'It has expired, so it is refused already.'
            : 'Whatever uses this token is refused from now on.'}
        </Confirm>
      )}
    </Card>
  );
}

export function IngestTokens() {
  const example = (secret: string) =>
    [
      `export OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin}${BASE}`,
      'export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf',
      `export OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20${secret}`,
    ].join('\n');
  return (
    <Tokens
      kind={{
        route: 'ingest-tokens',
        title: `Ingest tokens of ${currentProject()}`,
        hint: 'They send to this project, and read nothing',
        example,
      }}
    />
  );
}

export function ApiTokens() {
  const example = (secret: string) =>
    `curl -H 'Authorization: Bearer ${secret}' '${location.origin}${apiUrl('services')}'`;
  return (
    <Tokens
      kind={{
        route: 'api-tokens',
        title: 'API tokens',
        hint: 'For scripts and the command line',
        example,
      }}
    />
  );
}
