import { useState } from 'preact/hooks';
import { get, send } from '../../api/client';
import { useApi } from '../../api/hooks';
import { useSaveOver } from '../../api/revisions';
import { reloadSession, type Role, ROLES, session } from '../../api/session';
import type { Schema } from '../../api/types';
import { Button } from '../../components/button';
import { Checkbox, Field, FieldError, Input, Select } from '../../components/form';
import { Badge, Card } from '../../components/layout';
import { Confirm } from '../../components/overlay';
import { View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Age } from '../../components/text';
import { FormDialog } from './form_dialog';
import { PASSWORD_MIN_LENGTH } from './passwords';

type User = Schema<'User'>;

export const ROLE_HINTS: Record<Role, string> = {
  viewer: 'Reads telemetry.',
  editor: 'Also changes issues, dashboards and alert rules.',
  admin: 'Also manages users, projects and tokens, and has every project.',
};

function ProjectChoice({ value, onChange }: { value: string[] | null; onChange: (value: string[] | null) => void }) {
  return (
    <fieldset class="account-choices">
      <legend class="field-label">Projects</legend>
      <Checkbox label="All, and later ones" value={value === null} onChange={(all) => onChange(all ? null : [])} />
      {value !== null &&
        session
          .get()
          .projects.map(({ name }) => (
            <Checkbox
              key={name}
              label={name}
              value={value.includes(name)}
              onChange={(has) => onChange(has ? [...value, name] : value.filter((other) => other !== name))}
            />
          ))}
      <FieldError label="Projects" />
    </fieldset>
  );
}

function UserForm({ user, onSaved, onClose }: { user?: User; onSaved: () => Promise<void>; onClose: () => void }) {
  const [email, setEmail] = useState('');
  const [role, setRole] = useState(user?.role ?? 'viewer');
  const [projects, setProjects] = useState(user?.projects ?? null);
  const [password, setPassword] = useState('');
  const saveOver = useSaveOver('user', user, async () => (await get('users')).users.find(({ id }) => id === user?.id));
  const save = async () => {
    const fields = {
      role,
      projects: role === 'admin' ? null : projects,
      password: password || undefined,
    };
    await (user ? saveOver('PATCH', `users/${user.id}`, fields) : send('POST', 'users', { email, ...fields }));
    await onSaved();
  };
  const hint = user
    ? 'Leave it empty to keep the old one. A new one ends their logins.'
    : 'They can change it later. It may be empty if a proxy logs people in.';
  return (
    <FormDialog title={user?.email ?? 'New user'} verb={user ? 'Save' : 'Add'} action={save} onClose={onClose}>
      {!user && (
        <Field label="Email">
          <Input type="email" autocomplete="off" required value={email} onChange={setEmail} />
        </Field>
      )}
      <Field label="Role" hint={ROLE_HINTS[role]}>
        <Select options={ROLES} value={role} onChange={setRole} />
      </Field>
      {role !== 'admin' && <ProjectChoice value={projects} onChange={setProjects} />}
      <Field label={user ? 'New password' : 'Password'} member="password" hint={hint}>
        <Input
          type="password"
          autocomplete="new-password"
          minLength={PASSWORD_MIN_LENGTH}
          value={password}
          onChange={setPassword}
        />
      </Field>
    </FormDialog>
  );
}

export function Users() {
  const users = useApi('users');
  const [editing, setEditing] = useState<{ user?: User }>();
  const [removing, setRemoving] = useState<User>();
  // The change may have been to one's own rights.
  const reload = () => reloadSession().then(users.reload);

  const columns: Column<User>[] = [
    {
      title: 'Email',
      grow: true,
      cell: ({ id, email, has_password }) => (
        <>
          {email} {id === session.get().user?.id && <Badge tone="accent">you</Badge>}{' '}
          {!has_password && <Badge>by proxy</Badge>}
        </>
      ),
    },
    { title: 'Role', cell: ({ role }) => role },
    {
      title: 'Projects',
      optional: true,
      cell: ({ projects }) => (
        <div class="account-names">
          {projects?.join(', ') || <span class="muted">{projects ? 'None' : 'All'}</span>}
        </div>
      ),
    },
    {
      title: 'Added',
      optional: true,
      cell: ({ created }) => <Age time={created} />,
    },
    {
      title: '',
      cell: (user) => (
        <div class="account-actions">
          <Button variant="quiet" small icon="edit" label={`Edit ${user.email}`} onClick={() => setEditing({ user })} />
          <Button variant="quiet" small icon="trash" label={`Remove ${user.email}`} onClick={() => setRemoving(user)} />
        </div>
      ),
    },
  ];
  const add = (
    <Button variant="primary" icon="plus" onClick={() => setEditing({})}>
      New user
    </Button>
  );
  return (
    <Card title="Users" actions={add} flush>
      <View of={users}>
        {(reply) => <Table label="Users" columns={columns} rows={reply.users} rowKey={({ id }) => id} />}
      </View>
      {editing && <UserForm user={editing.user} onSaved={reload} onClose={() => setEditing(undefined)} />}
      {removing && (
        <Confirm
          title={`Remove ${removing.email}?`}
          verb="Remove"
          action={() => send('DELETE', `users/${removing.id}`).then(reload)}
          onClose={() => setRemoving(undefined)}
        >
          Their logins and API tokens end at once.
        </Confirm>
      )}
    </Card>
  );
}
