import { mask } from '../../../../src/runtime/operator/generate/mask';

test.each([
  ['whole', 'bad correct-horse here', 'correct-horse', 'bad *** here'],
  ['cut short', 'cannot unmarshal `correct...`', 'correct-horse', 'cannot unmarshal `***...`'],
  ['in upper case', 'bad CORRECT-HORSE', 'correct-horse', 'bad ***'],
  ['escaped', 'bad "a\\"b\\nc"', 'a"b\nc', 'bad "***"'],
  ['encoded', 'bad Y29ycmVjdC1ob3JzZQ==', 'correct-horse', 'bad ***'],
  ['decoded', 'bad correct-horse', 'Y29ycmVjdC1ob3JzZQ==', 'bad ***'],
  ['given as bytes', 'bad correct-horse', Buffer.from('correct-horse'), 'bad ***'],
  ['short, as a word only', 'pw is not pwd', 'pw', '*** is not pwd'],
  ['a number, but not a position', 'a.yaml:12:12: line 12: bad pin 12', 12, 'a.yaml:12:12: line 12: bad pin ***'],
])('masks a secret that is %s', (_, message, secret, expected) => {
  expect(mask(message, [{ nested: [secret] }])).toBe(expected);
});

test('leaves keys, booleans and other text', () => {
  expect(mask('password is true in İzmir', [{ password: 'correct-horse', on: true, empty: '' }, undefined])).toBe('password is true in İzmir');
});
