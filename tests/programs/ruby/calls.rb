# calls.rb MODE SECONDS: a target with known stacks. tests/cli/managed.bash lists most modes.
SECONDS = Float(ARGV[1])
$stdout.sync = true

# Before 3.4, Ruby's own labels do not say whose a method is.
OWNERS = { 'total' => 'Shop::Cart#', 'größe' => 'Shop::Sized#', 'checkout' => 'Shop.',
           'sort_by' => 'Enumerable#', 'each' => 'Range#', 'catch' => 'Kernel#' }.freeze
IN_C = %w[sort_by each catch].freeze

def describe(location)
  name = location.base_label
  label = location.label
  if RUBY_VERSION < '3.4' && name != '<main>'
    label = label.delete_suffix(name) + OWNERS.fetch(name, 'Object#') + name
  end
  return "#{label} null:null" if IN_C.include?(name)

  "#{label} #{location.absolute_path || location.path}:#{location.lineno}"
end

def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def repeat
  stop = cpu_time + SECONDS
  yield while cpu_time < stop
end

def spin(rounds)
  total = 0
  total += rounds -= 1 while rounds > 0
  total
end

def keep_spinning(tells_callers: false)
  puts(tells_callers ? caller_locations.reverse.map { describe(_1) } : 'ready')
  stop = cpu_time + SECONDS
  spin(20_000) while cpu_time < stop
end

module Shop
  module Sized
    def größe
      /a/ =~ 'a' # this puts special variables in the place of the frame's method
      long_method
    end
  end

  class Cart
    include Sized
    @first = 'NotItsName'

    def total
      catch { catch { größe } }
    end
  end

  def self.checkout
    (1..1).sort_by { Cart.new.total }
  end
end

# The call is far into a table of thousands of lines.
eval(['def long_method', *["n = [n].size\n"] * 1500, 'keep_spinning(tells_callers: true)', 'n', 'end']
     .join("\n"), nil, '/long.rb')

def oracle = Shop.checkout

def sixty = spin(60_000)
def thirty = spin(30_000)
def ten = spin(10_000)

def shares
  puts 'ready'
  repeat do
    sixty
    thirty
    ten
  end
end

def descend(depth) = depth > 1 ? descend(depth - 1) : keep_spinning
def deep = descend(Integer(ENV.fetch('DEPTH', 500)))

# Each level is a call from Ruby to C to Ruby.
def descend_through_c(depth) = catch { depth > 1 ? descend_through_c(depth - 1) : keep_spinning }
def deep_through_c = descend_through_c(Integer(ENV.fetch('DEPTH', 100)))

# The class, the methods and the file all have the same number.
def churn
  puts 'ready'
  number = 0
  repeat do
    name = "Made_#{number += 1}"
    made = Object.const_set(name, Class.new)
    made.class_eval(<<~RUBY, "made_#{number}")
      def inner_#{number} = spin(40_000)
      def outer_#{number} = inner_#{number}
    RUBY
    made.new.send("outer_#{number}")
    Object.send(:remove_const, name)
    GC.start(full_mark: false) if (number % 16).zero?
    GC.compact if (number % 256).zero?
  end
end

def nap = sleep(SECONDS)

def threads
  [Thread.new { nap }, Thread.new { keep_spinning }, Thread.new { keep_spinning }].each(&:join)
end

def in_first_fiber = spin(20_000)
def in_second_fiber = spin(20_000)
def between_fibers = spin(20_000)

# The enumerator's fiber starts with C functions.
def fibers
  first = Fiber.new { loop { Fiber.yield(in_first_fiber) } }
  second = Enumerator.new { |values| loop { values << in_second_fiber } }
  puts 'ready'
  repeat do
    first.resume
    second.next
    between_fibers
  end
end

def collect = GC.start

# The other thread wakes up often, to find that the GVL is taken.
def garbage
  Thread.new { loop { IO.select(nil, nil, nil, 0.001) } }.name = 'bystander'
  puts 'ready'
  repeat do
    collect
    spin(80_000)
  end
end

class Left
  def left(number) = left_leaf(number) + number.digits.size
  def left_leaf(number) = number + 1
end

class Right
  def right(number) = right_leaf(number)
  def right_leaf(number) = number - 1
end

# Most of the time goes to pushing frames, and with YJIT to entering and leaving generated code.
def short_calls
  one = Left.new
  other = Right.new
  puts 'ready'
  repeat { (1..10_000).each { one.left(_1) + other.right(_1) } }
end

def forks
  puts 'ready'
  repeat { Process.wait(fork { (1..300).each { spin(20_000) } }) }
end

send(ARGV[0])
