import { describe, expect, test } from 'vitest';
import { GRAMMARS } from '../../cells/search/symbols/languages.ts';
import { symbolsOf } from '../../cells/search/symbols/symbols.ts';

const TYPESCRIPT = [
  `export interface Pin { id: number; parse(): void }
export type Pins = Pin[];
enum Level { Low, High = 2 }
namespace Board { export const SIZE = 1; }
export abstract class Base<T> { private count = 0; abstract run(): T; stop() { const local = 1; } }
declare function external(a: string): void;
export const parse = async (text: string) => use(text);`,
  `interface Pin, field id, method parse, type Pins, enum Level, constant Low, constant High, module Board, constant SIZE,
  class Base, field count, method run, method stop, function external, function parse`,
];

const C = [
  `#define PINS 8
#define MAX(a, b) a
typedef struct pin { int id; char *name; } pin_t;
typedef void (*handler)(int);
enum level { LOW, HIGH };
static const char *names[] = { "a" };
int count;
struct pin *find(int id);
static char **parse_pin(struct pin *p) { int local = other(p); return 0; }`,
  `macro PINS, macro MAX, struct pin, field id, field name, type pin_t, type handler, enum level, constant LOW,
  constant HIGH, variable names, variable count, function find, function parse_pin`,
];

const SAMPLES = {
  C,
  'C++': [
    `namespace board::io {
template <typename T> class Pin { public: int read() const; private: T value; };
using Id = int;
}
int board::Pin::read() const { return helper(1); }`,
    'module board, module io, class Pin, method read, field value, type Id, method read',
  ],
  'C#': [
    `namespace Board.Io;
public delegate void Handler();
interface IPin { int Read(); }
record Point(int X);
struct Size { int width; }
enum Level { Low }
class Pin : IPin { public Pin() {} public int Id { get; } public int Read() { int Local() => 1; return Other(); } }`,
    `module Board.Io, type Handler, interface IPin, method Read, class Point, struct Size, field width, enum Level,
    constant Low, class Pin, method Pin, field Id, method Read, function Local`,
  ],
  Go: [
    `package board
const Low, High = 0, Other
var (
  count int
)
type Pin struct { ID, Port int }
type Reader interface { Read() int }
type ID = int
func (p *Pin) Read() int { var local = other(); return local }
func Parse[T any](text string) {}`,
    `constant Low, constant High, variable count, struct Pin, field ID, field Port, interface Reader, method Read, type ID,
    method Read, function Parse`,
  ],
  Java: [
    `interface Reader { int SIZE = 1; int read(); }
enum Level { LOW }
record Point(int x) {}
class Pin implements Reader { private int id; Pin() {} public int read() { int local = other(); return local; } }`,
    `interface Reader, constant SIZE, method read, enum Level, constant LOW, class Point, class Pin, field id, method Pin,
    method read`,
  ],
  JavaScript: [
    `export default class Pin extends Base { #id = 1; static parse() { const local = other(); } }
function* pins() { return <Board size={1} />; }
const SIZE = 8, read = () => 1;
let count;
exports.write = function () {};
use({ close() {}, open: () => 1, plain: 2 });`,
    `class Pin, field #id, method parse, function pins, constant SIZE, function read, variable count, function write,
    method close, method open`,
  ],
  PHP: [
    `<p>text</p><?php
namespace Board;
const SIZE = OTHER;
interface Reader { function read(); }
enum Level { case Low; }
class Pin { private $id; function __construct(public int $port) { other(); } }
function parse_pin($text) {}`,
    `module Board, constant SIZE, interface Reader, method read, enum Level, constant Low, class Pin, field id,
    method __construct, field port, function parse_pin`,
  ],
  Python: [
    `LOW, HIGH = 0, 1
type Pins = list[Pin]
class Pin(Base):
    port: int = 0
    @property
    def id(self):
        local = other()
async def parse_pin(text):
    def inner(): pass`,
    'variable LOW, variable HIGH, type Pins, class Pin, field port, method id, function parse_pin, function inner',
  ],
  Ruby: [
    `module Board
  SIZE = 8
  class Io::Pin < Base
    def self.parse(text) = other(text)
    def high?
      <<~TEXT
        def quoted
      TEXT
    end
    alias on? high?
  end
end`,
    'module Board, constant SIZE, class Pin, method parse, method high?, method on?',
  ],
  Rust: [
    `mod board { pub const SIZE: u8 = 8; }
struct Pin { id: u8 }
enum Level { Low }
trait Read { type Out; fn read(&self); }
impl Read for Pin { fn read(&self) { let local = other(); } }
macro_rules! pin { () => {} }
pub async fn parse_pin<T>(text: &str) {}`,
    `module board, constant SIZE, struct Pin, field id, enum Level, constant Low, interface Read, type Out, method read,
    method read, macro pin, function parse_pin`,
  ],
  Shell: [
    `SIZE=8
export PORT=1
parse_pin() { local inner=1; case $1 in a) other ;; esac; [[ $1 == b* ]]; }
function read-pin { cat <<END
quoted() { :; }
END
}`,
    'variable SIZE, variable PORT, function parse_pin, function read-pin',
  ],
  TSX: [`${TYPESCRIPT[0]}\nfunction View() { return <b>{1}</b>; }`, `${TYPESCRIPT[1]}, function View`],
  TypeScript: TYPESCRIPT,
};

const namesIn = async (language, text) => (await symbolsOf(language, text)).map(({ name }) => name);

test.each([...GRAMMARS.keys()])('%s has its definitions found, and no use or local', async (language) => {
  const [text, expected] = SAMPLES[language];
  const found = await symbolsOf(language, text);
  expect(found.map(({ kind, name }) => `${kind} ${name}`)).toEqual(expected.split(/,\s+/));
  for (const { name, line, start, end } of found)
    expect(text.split('\n')[line - 1].slice(start, end)).toBe(name);
});

test('columns count UTF-16 units, after a byte order mark and in lines that end in CR LF', async () => {
  expect(await symbolsOf('JavaScript', '\uFEFF// é\r\n/* 🐝 */ function größe() {}\r\n')).toEqual([
    { name: 'größe', kind: 'function', line: 2, start: 18, end: 23 },
  ]);
});

test('a syntax error hides nothing around it', async () => {
  expect(await namesIn('Python', 'def before(): pass\n)) = ?\ndef after(): pass\n')).toEqual([
    'before',
    'after',
  ]);
});

test('a language without a grammar has none', async () => {
  expect(await symbolsOf('Markdown', 'function a() {}')).toEqual([]);
  expect(await symbolsOf(undefined, 'function a() {}')).toEqual([]);
});

test('calls at the same time each get their own answer', async () => {
  const names = ['a', 'b', 'c', 'd'];
  const found = await Promise.all(names.map((name) => namesIn('Go', `func ${name}() {}`)));
  expect(found.flat()).toEqual(names);
});

describe('the budget', () => {
  test('has room for a long file, up to 10,000 definitions', async () => {
    const text = Array.from({ length: 11_000 }, (_, n) => `function f${n}(a) { return g(a, ${n}); }`).join(
      '\n',
    );
    const names = await namesIn('TypeScript', text);
    expect([names.length, names.at(-1)]).toEqual([10_000, 'f9999']);
  });

  test('leaves out a file of more than 512 Ki characters', async () => {
    expect(await symbolsOf('Go', `func a() {}\n${' '.repeat(512 * 1024)}`)).toEqual([]);
  });

  test.each([
    ['JavaScript', '['.repeat(40_000)],
    ['C++', 'a<'.repeat(20_000)],
    ['Shell', 'cat <<A '.repeat(2000)],
    ['Ruby', '"#{'.repeat(20_000)],
  ])(
    'ends the parsing of nonsense in %s, and the next file is parsed as ever',
    async (language, nonsense) => {
      expect(await symbolsOf(language, nonsense)).toEqual([]);
      const [text, expected] = SAMPLES[language];
      expect(await symbolsOf(language, text)).toHaveLength(expected.split(',').length);
    },
  );
});

test.each([
  ['TypeScript', 'class A { b() {} }\nfunction c() {}', 'A A.b c'],
  [
    'Python',
    'class A:\n  class B:\n    def c(self): pass\n  def d(self): pass\ndef e(): pass',
    'A A.B B.c A.d e',
  ],
  [
    'Go',
    'package p\ntype A struct { b int }\nfunc (a *A) c() {}\nfunc (a G[T]) d() {}\nfunc e() {}',
    'A A.b A.c G.d e',
  ],
  ['Rust', 'impl<T> Show for A<T> { fn b() {} }\nimpl C { fn d() {} }\nfn e() {}', 'A.b C.d e'],
  ['C++', 'int A::b() { return 1; }\nint n::C::d() { return 1; }\nint e();', 'A.b C.d e'],
])('a definition in %s names what it belongs to', async (language, text, expected) => {
  const symbols = await symbolsOf(language, text);
  expect(symbols.map(({ container, name }) => (container ? `${container}.${name}` : name)).join(' ')).toBe(
    expected,
  );
});
