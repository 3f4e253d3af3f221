/** java Hot.java SECONDS: spends its time in crunch, under serve. */
public class Hot {
    static long crunch(long state) {
        for (int i = 0; i < 200000; i++) {
            state = state * 6364136223846793005L + (state >>> 7);
        }
        return state;
    }

    static long serve(long state) {
        return crunch(state) + 1;
    }

    public static void main(String[] arguments) {
        long state = 1;
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (int round = 0; System.nanoTime() < end; round++) {
            state = serve(state);
            if (round == 1000) {
                System.out.println("warm");
            }
        }
        System.exit(state == 1 ? 1 : 0);
    }
}
