import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.server.log.remote.storage.LogSegmentData;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentId;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteResourceNotFoundException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageManager;

/** A remote tier in memory. Three of every four reads outlast the broker's wait, so it answers them empty. */
public class SlowTier implements RemoteStorageManager {
    private record Segment(byte[] log, Map<IndexType, byte[]> indexes) {}

    private final Map<RemoteLogSegmentId, Segment> segments = new ConcurrentHashMap<>();
    private final AtomicInteger reads = new AtomicInteger();

    @Override
    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(
            RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
        try {
            Map<IndexType, byte[]> indexes = new EnumMap<>(IndexType.class);
            indexes.put(IndexType.OFFSET, Files.readAllBytes(data.offsetIndex()));
            indexes.put(IndexType.TIMESTAMP, Files.readAllBytes(data.timeIndex()));
            indexes.put(IndexType.PRODUCER_SNAPSHOT, Files.readAllBytes(data.producerSnapshotIndex()));
            ByteBuffer buffer = data.leaderEpochIndex().duplicate();
            byte[] epochs = new byte[buffer.remaining()];
            buffer.get(epochs);
            indexes.put(IndexType.LEADER_EPOCH, epochs);
            segments.put(segment.remoteLogSegmentId(), new Segment(Files.readAllBytes(data.logSegment()), indexes));
            return Optional.empty();
        } catch (IOException error) {
            throw new RemoteStorageException(error);
        }
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start) {
        return fetchLogSegment(segment, start, segment.segmentSizeInBytes() - 1);
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int last) {
        if (reads.incrementAndGet() % 4 != 0) {
            LockSupport.parkNanos(700_000_000);
        }
        return new ByteArrayInputStream(segments.get(segment.remoteLogSegmentId()).log(), start, last - start + 1);
    }

    @Override
    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) throws RemoteStorageException {
        byte[] index = segments.get(segment.remoteLogSegmentId()).indexes().get(type);
        if (index == null) {
            throw new RemoteResourceNotFoundException("no index of type " + type);
        }
        return new ByteArrayInputStream(index);
    }

    @Override
    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {
        segments.remove(segment.remoteLogSegmentId());
    }

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
}
