import type { Administration } from './driver.js';
import { type HttpClient, path } from './http-client.js';

export function administrationOver(http: HttpClient, self: string): Administration {
  const get = (at: string, query?: object) => http.call('GET', at, [200], { query });
  const post = (at: string, status: number, json?: object, query?: object) =>
    http.call('POST', at, [status], { json, query });
  const put = (at: string, json: object, query?: object) => http.call('PUT', at, [200], { json, query });
  const remove = (at: string, query?: object) => http.call('DELETE', at, [204], { query });
  const withBytes = async (at: string) => {
    const { bodyBase64, ...message } = await get(at, { base64: true });
    return { ...message, body: Buffer.from(bodyBase64, 'base64') };
  };
  const member = (name: string) => path`/v1/members/${name}`;
  const channel = (name: string) => path`/v1/channels/${name}`;
  const subscription = (name: string, of: string) => path`/v1/channels/${name}/subscriptions/${of}`;

  return {
    members: {
      register: (json) => post('/v1/members', 201, json),
      invite: (name) => post(`${member(name)}/invitation`, 201),
      unregister: (name, query) => remove(member(name), query),
      get: (name) => get(member(name)),
      list: () => http.list('/v1/members'),
      setQuotas: (name, json) => put(`${member(name)}/quotas`, json),
    },
    policy: {
      get: () => get('/v1/policy'),
      update: (json) => put('/v1/policy', json),
    },
    channels: {
      create: (json) => http.call('POST', '/v1/channels', [201, 202], { json }),
      get: (name) => get(channel(name)),
      list: (query) => http.list('/v1/channels', query),
      update: (name, json, query) => put(channel(name), json, query),
      destroy: (name, query) => remove(channel(name), query),
    },
    subscriptions: {
      set: (name, of, json = {}, query) =>
        http.call('PUT', subscription(name, of), [200, 201], { json, query }),
      remove: (name, of, query) => remove(subscription(name, of), query),
      status: (name, of) => get(subscription(name, of)),
      ask: (name, json) => post(`${channel(name)}/requests`, 202, json),
      ofChannel: (name) => http.list(`${channel(name)}/subscriptions`),
      ofMember: (name) => http.list(`${member(name)}/subscriptions`),
      setAside: (name, of, json) => post(`${subscription(name, of)}/set-aside`, 200, json),
    },
    requests: {
      list: (query) => http.list('/v1/requests', query),
      get: (id) => get(`/v1/requests/${id}`),
      approve: (id, query) => post(`/v1/requests/${id}/approve`, 200, undefined, query),
      reject: (id, reason) => post(`/v1/requests/${id}/reject`, 200, { reason }),
      withdraw: (id) => remove(`/v1/requests/${id}`),
    },
    held: {
      list: (name) => http.list(`${channel(name)}/held`),
      get: (name, id) => withBytes(`${channel(name)}/held/${id}`),
      approve: (name, id) => post(`${channel(name)}/held/${id}/approve`, 200),
      reject: (name, id, reason) => post(`${channel(name)}/held/${id}/reject`, 200, { reason }),
      approveMany: (name, json) => post(`${channel(name)}/held/approve`, 200, json),
      rejectMany: (name, json) => post(`${channel(name)}/held/reject`, 200, json),
    },
    deadLetters: {
      list: (name, of) => http.list(`${subscription(name, of)}/dead-letters`),
      get: (name, of, id) => withBytes(`${subscription(name, of)}/dead-letters/${id}`),
      redrive: (name, of, json) => post(`${subscription(name, of)}/dead-letters/redrive`, 200, json),
      discard: (name, of, json) => post(`${subscription(name, of)}/dead-letters/discard`, 200, json),
    },
    track: (id, query) => get(`/v1/messages/${id}`, query),
    withdraw: (id, reason) => post(`/v1/messages/${id}/withdraw`, 200, { reason }),
    async changePassword(currentPassword, password) {
      await http.call('PUT', `${member(self)}/password`, [204], { json: { currentPassword, password } });
      await http.logIn(self, password);
    },
    logOut: () => remove('/v1/sessions/current'),
  };
}
