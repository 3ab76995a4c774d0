import com.yahoo.labs.samoa.instances.DenseInstance;
import java.util.Arrays;
import moa.clusterers.clustree.ClusTree;

/** MOA's ClusTree, which only learns. Labels come from k-means on its leaves, told the true k. */
class Tree {
  private static final int REFRESH_EVERY = 1000;
  private final ClusTree tree = new ClusTree();
  private final int k;
  private double[][] centers = {};
  private long seen;

  Tree(int k) {
    this.k = k;
    // The lowest tree with several leaves for each cluster is the fastest.
    tree.maxHeightOption.setValue((int) Math.ceil(Math.log(3.0 * k) / Math.log(3)));
    tree.prepareForUse();
  }

  int labelAndLearn(double[] point) {
    int label = nearest(centers, point);
    tree.trainOnInstance(new DenseInstance(1.0, point));
    if (++seen % REFRESH_EVERY == 0) {
      refresh();
    }
    return label;
  }

  /** Farthest-first seeds, and one round of Lloyd's. */
  private void refresh() {
    var leaves = tree.getMicroClusteringResult().getClustering();
    double[][] points = leaves.stream().map(leaf -> leaf.getCenter()).toArray(double[][]::new);
    var seeds = new double[Math.min(k, points.length)][];
    var gaps = new double[points.length];
    Arrays.fill(gaps, Double.MAX_VALUE);
    for (int seed = 0, farthest = 0; seed < seeds.length; seed++) {
      seeds[seed] = points[farthest];
      for (int at = 0; at < points.length; at++) {
        gaps[at] = Math.min(gaps[at], distance(points[at], seeds[seed]));
      }
      for (int at = 0; at < points.length; at++) {
        farthest = gaps[at] > gaps[farthest] ? at : farthest;
      }
    }
    centers = new double[seeds.length][points[0].length];
    var weights = new double[seeds.length];
    for (int at = 0; at < points.length; at++) {
      int seed = nearest(seeds, points[at]);
      double weight = leaves.get(at).getWeight() + 1e-9;
      weights[seed] += weight;
      for (int feature = 0; feature < points[at].length; feature++) {
        centers[seed][feature] += weight / weights[seed] * (points[at][feature] - centers[seed][feature]);
      }
    }
  }

  private static int nearest(double[][] centers, double[] point) {
    int best = -1;
    double least = Double.MAX_VALUE;
    for (int at = 0; at < centers.length; at++) {
      double distance = distance(centers[at], point);
      if (distance < least) {
        best = at;
        least = distance;
      }
    }
    return best;
  }

  private static double distance(double[] one, double[] other) {
    double sum = 0;
    for (int feature = 0; feature < one.length; feature++) {
      sum += (one[feature] - other[feature]) * (one[feature] - other[feature]);
    }
    return sum;
  }
}
