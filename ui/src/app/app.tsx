import './app.css';
import { useErrorBoundary } from 'preact/hooks';
import { asApiError } from '../api/client';
import { currentProject } from '../api/session';
import { LinkButton } from '../components/button';
import { Page } from '../components/layout';
import { Toasts } from '../components/overlay';
import { Empty, Failed, RefreshNotice } from '../components/states';
import { currentPath, currentUrl, href, matchPath, param } from '../lib/router';
import { useStore } from '../lib/store';
import { PAGES } from '../pages';
import { useServiceColors } from './service_colors';
import { Shortcuts } from './shortcuts';
import { Sidebar } from './sidebar';

function CurrentPage() {
  const [crash, retry] = useErrorBoundary((cause) => reportError(cause)) as [unknown, () => void];
  if (crash) {
    return (
      <Page title="This page failed">
        <Failed error={asApiError(crash)} retry={retry} height={320} />
      </Page>
    );
  }
  for (const { path, component: Component } of PAGES) {
    const args = matchPath(path, currentPath());
    if (args) return <Component args={args} />;
  }
  return (
    <Page title="Not found">
      <Empty icon="search" title={`There is no page ${currentPath()}`} height={320}>
        <LinkButton href={href('/')}>Go to the overview</LinkButton>
      </Empty>
    </Page>
  );
}

export function App() {
  useStore(currentUrl);
  useServiceColors(currentProject());
  return (
    <div class="app">
      <Sidebar />
      <main>
        <CurrentPage key={`${param('project')} ${currentPath()}`} />
      </main>
      <Shortcuts />
      <RefreshNotice />
      <Toasts />
    </div>
  );
}
